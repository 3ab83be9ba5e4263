#include "job.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "drafts.h"
#include "terminal.h"
#include "values.h"

namespace harken::cli {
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
    cut.warnings.push_back("the transcription was stopped at " + time_text(cut.duration));
    cut.incomplete = true;
    return cut;
  }
};

std::string doubt_about(const Transcript& summary) {
  if (!summary.warnings.empty()) return summary.warnings.front();
  return summary.language.empty() ? no_speech : "";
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
                std::optional<ResumeLog>& log) {
  recording.source.make_output_folder();
  Placement placement = destinations.place(recording);
  for (std::string locked; !placement.missing.empty() && placement.stem != locked;
       placement = destinations.place(recording)) {
    log.emplace(placement);
    locked = placement.stem;
  }
  return placement;
}

class Writing {
 public:
  Writing(const Job& job, const Recording& recording, const Placement& placement, ResumeLog& log,
          Destinations& destinations)
      : job_(job),
        recording_(recording),
        placement_(placement),
        log_(log),
        destinations_(destinations),
        options_(job.settings.options_for(placement.missing)),
        drafts_(placement, log, job.settings.output.options) {}

  Outcome run(const ResumeKey& key) {
    resume(key);
    Transcript summary = transcribe();
    if (summary.language.empty()) summary.language = so_far_.summary.language;
    const bool altered = recording_.was_altered();
    if (altered) say("it changed while it was being transcribed; run the same command again");
    summary.warnings = so_far_.summary.warnings;
    return {.written = deliver(summary, summary.incomplete || altered),
            .doubt = doubt_about(summary),
            .incomplete = summary.incomplete};
  }

 private:
  void resume(const ResumeKey& key) {
    const std::optional<Progress> reached =
        log_.replay(key, {.on_segment = [this](const Segment& segment) { take(segment); },
                          .on_warning = [this](const std::string& text) { say(text); }});
    if (reached) {
      note(fmt::format("Resuming {} at {}", job_.source.name(), time_text(reached->position)));
      so_far_.advance(*reached);
      options_.resume = {reached->position, reached->language, reached->context};
    }
    marked_ = reached ? reached->position : options_.start;
    job_.on_progress({.position = marked_});
  }

  Transcript transcribe() {
    try {
      Transcript summary = job_.engine.transcribe(
          job_.source.input(), options_,
          {.on_segment = [this](const Segment& segment) { log_.add(take(segment)); },
           .on_progress = [this](const Progress& progress) { advance(progress); },
           .on_warning =
               [this](const std::string& warning) {
                 if (say(warning)) log_.add_warning(warning);
               },
           .cancel = &interrupted(),
           .keep_segments = false});
      // Ctrl-C may have ended the program that feeds a stream, which looks like the audio's end.
      if (job_.source.is_stream) stop_if_interrupted();
      return summary;
    } catch (const Error& error) {
      // After a failed write the drafts lack text, and stay as they are.
      if (job_.source.is_stream && so_far_.segments > 0 && error.code() != ErrorCode::io) {
        for (const fs::path& path : deliver(so_far_.cut_short(), true)) {
          warn(about(job_.source.name(), "the text so far is in " + base::path_text(path)));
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
    warn(about(job_.source.name(), warning));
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
    if (!job_.source.is_stream && progress.position > marked_ &&
        progress.position + least_to_resume < end) {
      // A resumed engine names no language until it has text of its own.
      log_.mark({progress.position, {}, so_far_.summary.language, progress.context});
      marked_ = progress.position;
    }
    job_.on_progress(progress);
  }

  const Job& job_;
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

Outcome Job::print() const {
  const std::unique_ptr<Writer> writer =
      make_writer(settings.output.formats.front(), settings.output.options);
  on_progress({.position = settings.transcribe.start});
  SoFar so_far;
  const Observer observer{.on_segment =
                              [&](const Segment& segment) {
                                so_far.add(segment);
                                cli::print(writer->add(segment));
                              },
                          .on_progress =
                              [&](const Progress& progress) {
                                so_far.advance(progress);
                                on_progress(progress);
                              },
                          .on_warning =
                              [&](const std::string& warning) {
                                so_far.add_warning(warning);
                                warn(about(source.name(), warning));
                              },
                          .cancel = &interrupted(),
                          .keep_segments = false};
  Transcript summary;
  try {
    summary =
        engine.transcribe(source.input(), settings.options_for(settings.output.formats), observer);
    stop_if_interrupted();
  } catch (const Error& error) {
    // A writer holds its last few cues back.
    if (so_far.segments > 0 && error.code() != ErrorCode::io) {
      cli::print(writer->finish(so_far.cut_short()));
    }
    throw;
  }
  cli::print(writer->finish(summary));
  if (summary.language.empty() && !summary.warnings.empty()) note(about(source.name(), no_speech));
  return {.doubt = doubt_about(summary), .incomplete = summary.incomplete};
}

Outcome Job::write(Destinations& destinations, const Recipes& recipes) const {
  const Recording recording(source, Part::asked_by(settings.transcribe));
  static_cast<void>(recording.identity());  // Read now, while no other job waits for it.
  std::optional<ResumeLog> log;
  const Placement placement = claim(recording, destinations, log);
  if (placement.missing.empty()) return {.skipped = true, .doubt = placement.doubt};
  return Writing(*this, recording, placement, *log, destinations)
      .run(recipes.resume_key(recording, placement.missing));
}

}  // namespace harken::cli
