#pragma once

#include <map>
#include <optional>
#include <string>

#include "harken/engine.h"
#include "pipeline/window.h"

namespace harken::pipeline {

// Puts segments in order, keeps their times rising, and tells the observer.
class Reporter {
 public:
  Reporter(const TranscribeOptions& options, const Observer& observer)
      : options_(options), observer_(observer), position_(options.start) {}

  void add(Segment segment);
  // Says that no segment still to be added starts before `frontier`.
  void advance(double frontier);
  void warn(const std::string& warning);
  // `what` is followed by " from 1:05 to 1:20".
  void warn(const std::string& what, Span span);
  // The same, joined with those like it nearby, and given once progress has passed them.
  void warn_of_stretch(const std::string& what, Span span);
  void set_duration(std::optional<double> duration) { duration_ = duration; }
  void set_incomplete() { transcript_.incomplete = true; }
  void note_model(const std::string& name);  // One that has written text.
  [[nodiscard]] bool has_model() const { return !transcript_.model.empty(); }
  void set_language(const std::string& code, double probability);
  Transcript finish();

 private:
  void report(Segment segment);
  void release_stretches(double frontier);

  const TranscribeOptions& options_;
  const Observer& observer_;
  Transcript transcript_;
  std::multimap<double, Segment> held_;                              // By their starts.
  std::map<std::string, double> last_end_;                           // By speaker.
  std::multimap<double, std::pair<std::string, double>> stretches_;  // What, and until when.
  std::optional<double> duration_;
  double position_;
  double last_start_ = 0;
  int reported_ = 0;
};

}  // namespace harken::pipeline
