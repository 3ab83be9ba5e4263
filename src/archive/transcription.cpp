#include "archive/transcription.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "archive/delivery.h"
#include "archive/drafts.h"
#include "base/messages.h"

namespace harken::archive {
namespace {

// A mark at the very end would leave nothing to resume with.
constexpr double least_to_resume = 1;

// What is known of a transcript before its end.
struct SoFar {
  int segments = 0;
  Transcript summary;

  void add(const Segment& segment) {
    ++segments;
    summary.duration = std::max(summary.duration, segment.end);
  }
  void advance(const Progress& progress) {
    summary.duration = std::max(summary.duration, progress.position);
    if (!progress.language.empty()) summary.language = progress.language;
  }
  // Returns false for a warning that it has already.
  bool add_warning(const std::string& warning) {
    if (std::ranges::count(summary.warnings, warning) > 0) return false;
    summary.warnings.push_back(warning);
    return true;
  }
  [[nodiscard]] Transcript cut_short() const {
    Transcript cut = summary;
    cut.warnings.push_back("the transcription was stopped at " + base::time_text(cut.duration));
    cut.incomplete = true;
    return cut;
  }
};

OutputOptions shape_for(const Transcription& work) {
  OutputOptions shape = work.request.outputs.options;
  shape.recording = stem_choice(work.source.file_name(), 0);
  return shape;
}

std::string doubt_about(const Transcript& summary) {
  if (!summary.warnings.empty()) return summary.warnings.front();
  return summary.language.empty() ? no_speech : "";
}

Result result_of(const Transcription& work, const Transcript& summary,
                 std::vector<fs::path> written) {
  const Source& source = work.source;
  Result result{
      .name = source.name(), .written = std::move(written), .doubt = doubt_about(summary)};
  const std::string& named = work.request.outputs.file_name;
  const std::string usual = stem_choice(named.empty() ? source.file_name() : named, 0);
  for (const fs::path& path : result.written) {
    if (base::path_text(path.stem()) != usual) result.taken_name = usual;
  }
  if (summary.incomplete) {
    result.status = Result::Status::failed;
    result.error =
        base::about(result.name, "part of it could not be read, so it does not count as done");
  }
  return result;
}

// The decoder warns whenever it has had to choose among several tracks.
std::optional<int> track_chosen(const Transcript& summary) {
  for (const std::string& warning : summary.warnings) {
    const size_t end = warning.find(" was used, and --track ");
    if (end == std::string::npos) continue;
    int track = 0;
    std::from_chars(&warning[warning.rfind(' ', end - 1) + 1], &warning[end], track);
    return track;
  }
  return std::nullopt;
}

// Takes the lock on the recording's outputs. Another process may finish them, or take their name,
// while we wait for it.
Placement claim(const Recording& recording, Destinations& destinations,
                std::optional<ResumeLog>& log, const std::atomic<bool>* cancel) {
  recording.source.make_output_folder();
  Placement placement = destinations.place(recording);
  for (std::string locked; !placement.missing.empty() && placement.stem != locked;
       placement = destinations.place(recording)) {
    log.emplace(placement, cancel);
    locked = placement.stem;
  }
  return placement;
}

// Sends each segment to the resume log and the drafts, and marks in the log how far both are good.
// What an earlier run marked is replayed first, and the engine goes on from there.
class Writing {
 public:
  Writing(const Transcription& work, const Recording& recording, const Placement& placement,
          ResumeLog& log, Destinations& destinations)
      : work_(work),
        recording_(recording),
        placement_(placement),
        log_(log),
        destinations_(destinations),
        options_(options_for(work.request, placement.missing)),
        drafts_(placement, log, shape_for(work), work.observer) {}

  Result run(const ResumeKey& key) {
    resume(key);
    Transcript summary = transcribe();
    if (summary.language.empty()) summary.language = so_far_.summary.language;
    const bool altered = recording_.was_altered();
    if (altered) say("it changed while it was being transcribed; run the same command again");
    summary.warnings = so_far_.summary.warnings;
    return result_of(work_, summary, deliver(summary, summary.incomplete || altered));
  }

 private:
  void resume(const ResumeKey& key) {
    const std::optional<Progress> reached =
        log_.replay(key, {.on_segment = [this](const Segment& segment) { take(segment); },
                          .on_warning = [this](const std::string& text) { say(text); }});
    if (reached) {
      work_.observer.on_note(fmt::format("Resuming {} at {}", work_.source.name(),
                                         base::time_text(reached->position)));
      so_far_.advance(*reached);
      options_.resume = {reached->position, reached->language, reached->context};
    }
    marked_ = reached ? reached->position : options_.start;
    work_.meter.advance(work_.source, {.position = marked_});
  }

  Transcript transcribe() {
    try {
      Transcript summary = work_.engine.transcribe(
          work_.source.input(), options_,
          {.on_segment = [this](const Segment& segment) { log_.add(take(segment)); },
           .on_progress = [this](const Progress& progress) { advance(progress); },
           .on_warning =
               [this](const std::string& warning) {
                 if (say(warning)) log_.add_warning(warning);
               },
           .cancel = work_.observer.cancel,
           .keep_segments = false});
      // Ctrl-C may have ended the program that feeds a stream, which looks like the audio's end.
      if (work_.source.is_stream) stop_if(work_.observer.cancel);
      return summary;
    } catch (const Error& error) {
      // After a failed write the drafts lack text, and stay as they are.
      if (work_.source.is_stream && so_far_.segments > 0 && error.code() != ErrorCode::io) {
        for (const fs::path& path : deliver(so_far_.cut_short(), true)) {
          work_.observer.on_warning(
              base::about(work_.source.name(), "the text so far is in " + base::path_text(path)));
        }
      }
      throw;
    }
  }

  std::vector<fs::path> deliver(const Transcript& summary, bool incomplete) {
    const std::map<Format, uint64_t> checksums = drafts_.finish(summary);
    landmarks_.duration = summary.duration;
    Recording heard = recording_;
    if (!heard.part.track) heard.part.track = track_chosen(summary);
    std::vector<fs::path> written = destinations_.deliver(
        heard, placement_, checksums,
        {.incomplete = incomplete, .doubt = doubt_about(summary), .landmarks = landmarks_});
    log_.finish();
    return written;
  }

  // Returns false for a warning that the run before this one gave too.
  bool say(const std::string& warning) {
    if (!so_far_.add_warning(warning)) return false;
    work_.observer.on_warning(base::about(work_.source.name(), warning));
    return true;
  }

  Segment take(Segment segment) {
    segment.id = so_far_.segments;
    so_far_.add(segment);
    landmarks_.add(segment);
    drafts_.add(segment);
    return segment;
  }

  void advance(const Progress& progress) {
    so_far_.advance(progress);
    const double end =
        std::min(progress.duration.value_or(INFINITY), options_.end.value_or(INFINITY));
    if (!work_.source.is_stream && progress.position > marked_ &&
        progress.position + least_to_resume < end) {
      // A resumed engine names no language until it has text of its own.
      log_.mark({progress.position, {}, so_far_.summary.language, progress.context});
      marked_ = progress.position;
    }
    work_.meter.advance(work_.source, progress);
  }

  const Transcription& work_;
  const Recording& recording_;
  const Placement& placement_;
  ResumeLog& log_;
  Destinations& destinations_;
  TranscribeOptions options_;
  Drafts drafts_;
  SoFar so_far_;  // With that of the run that this one resumes.
  Landmarks landmarks_;
  double marked_ = 0;
};

}  // namespace

Result Transcription::pass_on() const {
  const Outputs& outputs = request.outputs;
  const std::unique_ptr<Writer> writer = make_writer(outputs.formats.front(), shape_for(*this));
  meter.advance(source, {.position = request.transcribe.start});
  SoFar so_far;
  const Observer listener{.on_segment =
                              [&](const Segment& segment) {
                                so_far.add(segment);
                                observer.on_text(writer->add(segment));
                              },
                          .on_progress =
                              [&](const Progress& progress) {
                                so_far.advance(progress);
                                meter.advance(source, progress);
                              },
                          .on_warning =
                              [&](const std::string& warning) {
                                so_far.add_warning(warning);
                                observer.on_warning(base::about(source.name(), warning));
                              },
                          .cancel = observer.cancel,
                          .keep_segments = false};
  Transcript summary;
  try {
    summary = engine.transcribe(source.input(), options_for(request, outputs.formats), listener);
    stop_if(observer.cancel);
  } catch (const Error& error) {
    // A writer holds its last few cues back.
    if (so_far.segments > 0 && error.code() != ErrorCode::io) {
      observer.on_text(writer->finish(so_far.cut_short()));
    }
    throw;
  }
  observer.on_text(writer->finish(summary));
  if (summary.language.empty() && !summary.warnings.empty()) {
    observer.on_note(base::about(source.name(), no_speech));
  }
  return result_of(*this, summary, {});
}

Result Transcription::write(Destinations& destinations, const Recipes& recipes) const {
  const Recording recording(source, Part::asked_by(request.transcribe));
  static_cast<void>(recording.identity());  // Read now, while no other thread waits for it.
  std::optional<ResumeLog> log;
  const Placement placement = claim(recording, destinations, log, observer.cancel);
  if (placement.missing.empty()) {
    return {.name = source.name(), .status = Result::Status::skipped, .doubt = placement.doubt};
  }
  return Writing(*this, recording, placement, *log, destinations)
      .run(recipes.resume_key(recording, placement.missing));
}

}  // namespace harken::archive
