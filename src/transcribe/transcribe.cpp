#include "transcribe/transcribe.h"

#include "transcribe/job.h"

namespace harken {

Transcript transcribe(Recogniser& recogniser, const AudioInput& input,
                      const TranscribeOptions& options, const Observer& observer) {
  check_options(recogniser.config(), options);
  Job job(recogniser, input, options, observer);
  if (options.sequential) {
    transcribe_sequential(job);
  } else {
    transcribe_batched(job);
  }
  return job.reporter.finish();
}

}  // namespace harken
