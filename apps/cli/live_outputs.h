// Where `harken live` sends its text.
#pragma once

#include <atomic>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "access_flags.h"
#include "harken/live.h"
#include "paths.h"
#include "server/captions.h"

namespace harken::cli {

struct LiveOutputSettings {
  Format format = Format::txt;  // Of standard output.
  std::vector<archive::NamedOutput> files;
  bool of_standard_input = false;
  std::optional<Endpoint> osc;
};

// Throws for a name that has no known extension.
Format live_file_format(const fs::path& path);

// An output that fails, as standard output does when its terminal closes, is dropped, and the
// others still get all the text.
class LiveOutputs {
 public:
  explicit LiveOutputs(const LiveOutputSettings& settings);

  void add(const LiveEvent& event);
  [[nodiscard]] bool failed() const { return failed_; }
  // Writes the cues that are held back, and closes the files. Safe from any thread.
  void finish_files(double duration);
  // That, and the same for standard output. It then throws what an output failed with.
  void finish(double duration);

 private:
  template <typename Write>
  bool attempt(Write write);
  void show_preview(const std::string& text);
  void print_event(const LiveEvent& event, const Segment& segment);

  std::unique_ptr<Writer> writer_;  // For standard output. Null for lines of JSON.
  bool printing_ = true;
  bool previewing_ = false;
  int segments_ = 0;
  std::optional<server::ChatBox> chat_box_;
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;

  std::mutex mutex_;  // For what follows.
  Transcript summary_;
  std::vector<std::unique_ptr<archive::LiveFile>> files_;
};

}  // namespace harken::cli
