#include "pipeline/transcribe.h"

#include "pipeline/clips.h"
#include "pipeline/job.h"
#include "pipeline/options.h"

namespace harken::pipeline {
namespace {

// The language is kept out of the job's options, where it would also choose the audio track.
void resume(Job& job, const ResumePoint& point) {
  const runtime::Traits& model = job.recogniser.traits();
  const bool keeps_language = !job.follows_language || !job.options.sequential;
  if (job.language.empty() && keeps_language && !point.language.empty()) {
    job.language = chosen_language(model, {.language = point.language, .task = job.options.task});
    job.reporter.set_language(job.language, 1);
  }
  if (!job.options.sequential) return;
  job.prompt = point.context;
  std::erase_if(job.prompt, [&](int token) { return token < 0 || token >= model.vocabulary; });
}

}  // namespace

Transcript transcribe(runtime::Recogniser& recogniser, audio::MakeDetector make_detector,
                      const AudioInput& input, const TranscribeOptions& asked,
                      const Observer& observer) {
  TranscribeOptions options = asked;
  check_options(recogniser.traits(), options);
  narrow_to_clips(options);
  if (options.resume && options.sequential) options.start = options.resume->position;
  Observer told = observer;
  Job job(recogniser, make_detector, input, options, told);
  if (options.resume) resume(job, *options.resume);
  if (observer.on_progress) {
    told.on_progress = [&](Progress progress) {
      if (options.resume && progress.position <= options.resume->position) return;
      if (options.sequential) progress.context = job.prompt;
      observer.on_progress(progress);
    };
  }
  if (options.sequential) {
    transcribe_sequential(job);
  } else {
    transcribe_batched(job);
  }
  if (!job.reporter.has_model()) job.reporter.note_model(job.traits.name);
  return job.reporter.finish();
}

}  // namespace harken::pipeline
