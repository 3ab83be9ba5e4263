// Turns segments into cues.
//
// Text passes through two queues. `pieces_` is a run of one speaker's words whose breaks are still
// open; a new speaker, a pause or an overlap ends the run. `waiting_` holds finished cues by start,
// each until its successor is known, since that decides how long it may stay on screen.
//
// A segment is fixed when a person chose its times. It is a run by itself, its first cue starts
// with it, and its last cue ends with it. Other segments flow into one another and are given time
// to be read. A segment that was a cue stays one, unless it is past a limit that was asked for.
#pragma once

#include <functional>
#include <map>

#include "output/layout.h"
#include "output/rules.h"

namespace harken::output {

class Shaper {
 public:
  // `on_cue` is called in order of the cues' starts.
  Shaper(const SubtitleOptions& options, std::function<void(Cue)> on_cue);

  void add(const Segment& segment);
  // Knowing what follows each segment, this lets a long one's cues go as they are made.
  void add_all(const Transcript& transcript);
  void finish(double duration);
  [[nodiscard]] std::vector<std::string> warnings() const { return rules_.warnings(); }

 private:
  struct Waiting {
    Cue cue;  // Ends with its last word.
    int64_t latest_end_ms = never;
    size_t bytes = 0;
    int64_t lead_ms = 0;  // By which it is already ahead of its first word.
  };

  // No later segment starts before `next_start_ms`.
  void add(const Segment& segment, bool fixed, int64_t next_start_ms);
  [[nodiscard]] bool stays_whole(const Segment& segment, size_t pieces, bool fixed) const;
  void add_whole(const Segment& segment, std::span<Piece> pieces, bool fixed);
  void begin_segment(const Segment& segment, bool fixed);
  void add_piece(Piece piece, int64_t shortest_ms);
  void make_cues(size_t held_back);
  [[nodiscard]] Cue make_cue(std::span<const Piece> run) const;
  void wait(Cue cue, int64_t latest_end_ms);
  void release_before(int64_t next_start_ms);
  void release_first(int64_t limit, int64_t recording_end);
  void fit_within(int64_t limit);

  struct Voice {
    int64_t spoken_until = 0;  // The end of the last piece, which may be pushed past its segment's.
    int64_t segment_end = 0;
  };

  SubtitleOptions options_;
  Rules rules_;
  Layout layout_;  // For the run.
  SeamFinder seams_;
  std::map<std::string, Voice> voices_{{"", {}}};
  std::map<std::string, Voice>::iterator voice_ = voices_.begin();
  bool right_to_left_ = false;
  int64_t fixed_end_ms_ = never;  // Of the run, if it is a fixed segment.
  int64_t lead_ms_ = 0;           // Of that segment, until its first cue is made.
  bool all_typed_ = true;         // No segment has had words or tokens.
  double latest_end_ = 0;         // Of all segments.
  std::vector<Piece> pieces_;
  std::multimap<int64_t, Waiting> waiting_;
  size_t waiting_bytes_ = 0;
  int64_t last_start_ms_ = 0;  // Of the cues released.
};

}  // namespace harken::output
