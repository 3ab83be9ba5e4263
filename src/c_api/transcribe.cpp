#include "base/files.h"
#include "c_api/handles.h"
#include "c_api/options.h"
#include "c_api/status.h"
#include "harken/background_job.h"

using namespace harken;
using namespace harken::c_api;

namespace {

void deliver(const JobEvent& event, const harken_callbacks& calls) {
  if (const auto* segment = std::get_if<Segment>(&event); segment && calls.on_segment) {
    calls.on_segment(calls.user, SegmentView(*segment).get());
  }
  if (const auto* progress = std::get_if<Progress>(&event); progress && calls.on_progress) {
    calls.on_progress(calls.user, progress->position, progress->duration.value_or(0));
  }
  if (const auto* warning = std::get_if<Warning>(&event); warning && calls.on_log) {
    calls.on_log(calls.user, HARKEN_LOG_WARNING, warning->text.c_str());
  }
}

// Makes every callback on this thread, until the job has ended.
Transcript follow(BackgroundJob& job, const harken_callbacks& calls, bool keep_segments) {
  const auto stop_if_asked = [&] {
    if (calls.should_cancel != nullptr && calls.should_cancel(calls.user) != 0) {
      throw Error(ErrorCode::cancelled, "cancelled");
    }
  };
  std::vector<Segment> segments;
  for (JobUpdate update; !update.ended;) {
    stop_if_asked();
    update = job.wait(std::chrono::milliseconds(10));
    for (JobEvent& event : update.events) {
      stop_if_asked();
      deliver(event, calls);
      auto* segment = std::get_if<Segment>(&event);
      if (segment != nullptr && keep_segments) segments.push_back(std::move(*segment));
    }
  }
  Transcript transcript = job.result();
  transcript.segments = std::move(segments);
  return transcript;
}

// `input` is a function, so that what it throws becomes a status too.
template <typename Input>
harken_status transcribe(const harken_engine* engine, Input input, const harken_options* options,
                         const harken_callbacks* callbacks, harken_transcript** transcript) {
  const auto run = [&] {
    const harken_callbacks calls = read(callbacks);
    BackgroundJob job(required(engine, "the engine")->engine, input(), read(options));
    return follow(job, calls, transcript != nullptr);
  };
  if (transcript == nullptr) return guarded(run);
  return produce(transcript, [&] { return new harken_transcript(run()); });
}

}  // namespace

harken_status harken_transcribe_file(const harken_engine* engine, const char* path,
                                     const harken_options* options,
                                     const harken_callbacks* callbacks,
                                     harken_transcript** transcript) {
  const auto input = [&] { return base::text_path(required(path, "the path")); };
  return transcribe(engine, input, options, callbacks, transcript);
}

harken_status harken_transcribe_bytes(const harken_engine* engine, const void* bytes, size_t count,
                                      const harken_options* options,
                                      const harken_callbacks* callbacks,
                                      harken_transcript** transcript) {
  const auto input = [&] {
    return EncodedAudio{array(static_cast<const std::byte*>(bytes), count, "bytes")};
  };
  return transcribe(engine, input, options, callbacks, transcript);
}

harken_status harken_transcribe_samples(const harken_engine* engine, const float* samples,
                                        size_t count, const harken_options* options,
                                        const harken_callbacks* callbacks,
                                        harken_transcript** transcript) {
  const auto input = [&] { return Samples{array(samples, count, "samples")}; };
  return transcribe(engine, input, options, callbacks, transcript);
}
