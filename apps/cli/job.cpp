#include "job.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "resume_log.h"
#include "terminal.h"
#include "values.h"

namespace harken::cli {
namespace {

// A mark at the very end would leave nothing to resume with.
constexpr double least_to_resume = 1;

fs::path draft_path(const Placement& placement, Format format) {
  constexpr size_t longest_name = 240;
  std::string name = placement.name(format);
  if (name.size() > longest_name) name = fmt::format("{:016x}", fingerprint(name));
  return placement.folder / text_path(name + ".harken-part");
}

// An output in the making. It is open only while it is written to, since hundreds of jobs may run
// at once.
class Draft {
 public:
  Draft(const Placement& placement, Format format, const OutputOptions& options)
      : placement_(placement), format_(format), writer_(make_writer(format, options)) {}

  void add(const Segment& segment) {
    if (const std::string text = writer_->add(segment); !text.empty()) write(text, false);
  }
  void finish(const Transcript& summary) { write(writer_->finish(summary), true); }
  void deliver(const Source& source, Destinations& destinations) const {
    destinations.deliver(source, placement_, format_, draft_path(placement_, format_), checksum_);
  }

 private:
  void write(const std::string& text, bool last) {
    File file(draft_path(placement_, format_), File::Mode::update, placement_.path(format_));
    append(file, text);
    if (last) file.sync();
    checksum_ = fingerprint(text, checksum_);
  }

  const Placement& placement_;
  Format format_;
  std::unique_ptr<Writer> writer_;
  uint64_t checksum_ = fingerprint({});
};

// Takes the lock on the recording's outputs. Another process may finish them, or take their name,
// while we wait for it.
Placement claim(const Source& source, Destinations& destinations, std::optional<ResumeLog>& log) {
  make_folders(or_here(source.output_folder()));
  Placement placement = destinations.place(source);
  for (std::string locked; placement.stem != locked; placement = destinations.place(source)) {
    log.emplace(placement);
    locked = placement.stem;
  }
  return placement;
}

class Writing {
 public:
  Writing(const Job& job, const Placement& placement, ResumeLog& log)
      : job_(job), log_(log), options_(job.settings.options_for(placement.missing)) {
    for (const Format format : all_formats()) fs::remove(draft_path(placement, format));
    for (const Format format : placement.missing) {
      drafts_.emplace_back(placement, format, job.settings.output.options);
    }
  }

  // Returns whether the transcript is doubtful.
  bool run(Destinations& destinations) {
    resume();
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
    // Ctrl-C may have ended a decoding program, which then looks like the end of the audio.
    stop_if_interrupted();

    if (summary.language.empty() && segments_ > 0) summary.language = earlier_language_;
    summary.warnings = warnings_;
    for (Draft& draft : drafts_) draft.finish(summary);
    for (const Draft& draft : drafts_) draft.deliver(job_.source, destinations);
    log_.finish();
    return !summary.warnings.empty();
  }

 private:
  void resume() {
    const Source& source = job_.source;
    std::optional<uint64_t> recipe;
    if (!source.stamp.empty()) {
      recipe = fingerprint(source.file_name() + source.stamp + job_.settings.recipe(options_));
    }
    const std::optional<Progress> reached =
        log_.replay(recipe, {.on_segment = [this](const Segment& segment) { take(segment); },
                             .on_warning = [this](const std::string& text) { say(text); }});
    if (reached) {
      note(fmt::format("Resuming {} at {}", source.name(), time_text(reached->position)));
      options_.start = reached->position;
      earlier_language_ = reached->language;
      if (options_.language.empty()) options_.language = reached->language;
    }
    marked_ = options_.start;
    job_.on_progress({.position = options_.start});
  }

  // Returns false for a warning that the run before this one gave too.
  bool say(const std::string& warning) {
    if (std::ranges::count(warnings_, warning) > 0) return false;
    warnings_.push_back(warning);
    warn(about(job_.source.name(), warning));
    return true;
  }

  Segment take(Segment segment) {
    segment.id = segments_++;
    for (Draft& draft : drafts_) draft.add(segment);
    return segment;
  }

  void advance(const Progress& progress) {
    const double end =
        std::min(progress.duration.value_or(INFINITY), options_.end.value_or(INFINITY));
    if (!job_.source.stamp.empty() && progress.position > marked_ &&
        progress.position + least_to_resume < end) {
      log_.mark(progress);
      marked_ = progress.position;
    }
    job_.on_progress(progress);
  }

  const Job& job_;
  ResumeLog& log_;
  TranscribeOptions options_;
  std::vector<Draft> drafts_;
  std::vector<std::string> warnings_;
  std::string earlier_language_;  // Of the run that this one resumes.
  int segments_ = 0;
  double marked_ = 0;
};

}  // namespace

Outcome Job::print() const {
  const std::unique_ptr<Writer> writer =
      make_writer(settings.output.formats.front(), settings.output.options);
  on_progress({.position = settings.transcribe.start});
  const Transcript summary = engine.transcribe(
      source.input(), settings.options_for(settings.output.formats),
      {.on_segment = [&](const Segment& segment) { cli::print(writer->add(segment)); },
       .on_progress = on_progress,
       .on_warning = [&](const std::string& warning) { warn(about(source.name(), warning)); },
       .cancel = &interrupted(),
       .keep_segments = false});
  stop_if_interrupted();
  cli::print(writer->finish(summary));
  if (summary.language.empty()) note(about(source.name(), "no speech was heard"));
  return {.doubtful = !summary.warnings.empty()};
}

Outcome Job::write(Destinations& destinations) const {
  std::optional<ResumeLog> log;
  Outcome outcome{claim(source, destinations, log)};
  if (!outcome.placement.missing.empty()) {
    outcome.doubtful = Writing(*this, outcome.placement, *log).run(destinations);
  }
  return outcome;
}

void tidy_finished(const Placement& placement) {
  // A draft shows that the log belongs to an unfinished run with other formats or options.
  const auto has_draft = [&](Format format) { return is_taken(draft_path(placement, format)); };
  if (ResumeLog::exists(placement) && std::ranges::none_of(all_formats(), has_draft)) {
    ResumeLog::discard(placement);
  }
}

}  // namespace harken::cli
