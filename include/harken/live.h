// Transcription of speech while it is being spoken.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "harken/engine.h"

namespace harken {

struct LiveOptions {
  std::string language;  // Empty detects it, and keeps it once it is sure; "multi" never keeps it.
  Task task = Task::transcribe;
  SearchOptions search;  // For final text. Previews are greedy.
  std::string prompt;
  std::string hotwords;
  double vad_threshold = 0.5;
  double pause = 0.5;  // The seconds of silence that end a turn. Shorter pauses make text final.
  bool previews = true;
  // Lets a stream that has fallen behind catch up by giving several turns one text.
  bool merge_turns = true;
  int input_rate = sample_rate;
};

// Each turn gives speech_started, speech_stopped and turn_ended, in that order, with its text
// anywhere between the first and the last. The next turn may start before this one has ended.
struct LiveEvent {
  enum class Type {
    speech_started,
    speech_stopped,
    partial,     // A guess at what follows the final text. It replaces the guess before it.
    final,       // Text that is never taken back. It replaces the guess too.
    turn_ended,  // All of the turn's text is final.
    flushed,  // So is all before a `flush` at `end`. An earlier `start` means it cut a turn short.
    behind,   // From `start` to `end` is still waiting. Repeated now and then while it lasts.
  };

  Type type = Type::final;
  std::string text;  // With its leading space, where the language has one.
  double start = 0;  // Seconds since the first sample.
  double end = 0;
  std::string language;
  std::vector<std::string> warnings;  // Of final text: reasons for doubt.
};

// Audio is pushed from one thread. Events come from a thread of the stream's own, and an exception
// there, the callback's included, is thrown by the next call. The engine outlives the stream.
class LiveStream {
 public:
  LiveStream(const Engine& engine, const LiveOptions& options,
             std::function<void(const LiveEvent&)> on_event);
  LiveStream(const LiveStream&) = delete;
  LiveStream& operator=(const LiveStream&) = delete;
  ~LiveStream();  // Drops what is not yet final.

  // Mono samples at `input_rate`. None is ever dropped: with five minutes waiting, this blocks.
  void push(std::span<const float> samples);
  // The seconds that have been pushed and still await text, for a caller that must not block.
  [[nodiscard]] double waiting() const;
  // Ends the turn under way without waiting for a pause.
  void flush();
  // Flushes, and returns when every event has been delivered.
  void finish();
  // Throws the stream's failure, if it has had one.
  void check() const;

 private:
  class Worker;
  std::unique_ptr<Worker> worker_;
};

}  // namespace harken
