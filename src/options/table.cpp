// The options. docs/contributing.md says how to add one.
#include <algorithm>

#include "harken/option_table.h"

namespace harken::options {
namespace {

constexpr int max_prompt_bytes = 1 << 20;
constexpr int max_batch = 1024;
constexpr int max_threads = 1024;
constexpr size_t max_temperatures = 32;
constexpr size_t max_listed = 10000;

// clang-format off

// Those of both recordings and live audio.
template <class Options>
Table shared_rows(Options& options) {
  SearchOptions& search = options.search;
  return {
      {.name = "language", .field = &options.language, .form = Form::language, .heading = "Speech",
       .help = "A code or an English name (default: detected, following\n"
               "switches); multi looks harder, and de,en limits the choice"},
      {.name = "task", .field = &options.task, .choices = {"transcribe", "translate"},
       .heading = "Speech", .help = "transcribe (default), or translate into English"},
      {.name = "prompt", .field = &options.prompt, .most = max_prompt_bytes,
       .heading = "Speech", .help = "Context and style for the whole recording"},
      {.name = "hotwords", .field = &options.hotwords, .most = max_prompt_bytes,
       .heading = "Speech", .help = "Names and terms to expect throughout"},
      {.name = "beam_size", .field = &search.beam_size, .least = 1, .most = max_beam_size,
       .heading = "Search", .help = "Beams; 1 is greedy, and faster"},
      {.name = "best_of", .field = &search.best_of, .least = 1, .most = max_beam_size,
       .heading = "Search", .help = "Samples drawn above temperature 0"},
      {.name = "temperature", .field = &search.temperatures, .least = 0, .most = 2,
       .heading = "Search", .help = "The first temperature (0), or a comma list to try in turn",
       .most_items = max_temperatures},
      {.name = "seed", .field = &search.seed, .heading = "Search", .help = "For sampling"},
      {.name = "patience", .field = &search.patience, .least = 0.1, .most = 10,
       .heading = "Search", .help = "Finished candidates to wait for, for each beam"},
      {.name = "length_penalty", .field = &search.length_penalty, .least = 0, .most = 1,
       .heading = "Search", .help = "Rank candidates with this exponent of their length, 0 to 1"},
      {.name = "compression_ratio_threshold", .field = &search.compression_ratio_threshold,
       .heading = "Search", .help = "Retry text that compresses more than this"},
      {.name = "logprob_threshold", .field = &search.logprob_threshold,
       .heading = "Search", .help = "Retry text whose mean log-probability is lower"},
      {.name = "no_speech_threshold", .field = &search.no_speech_threshold, .least = 0, .most = 1,
       .heading = "Search", .help = "Above this, doubtful text counts as silence"},
      {.name = "suppress_tokens", .field = &search.suppress_tokens, .least = -1, .most = 999999,
       .heading = "Search", .help = "Ids of tokens never to write; -1 (the default) is the model's\n"
                                    "list of non-speech symbols", .most_items = max_listed},
      {.name = "vad_threshold", .field = &options.vad_threshold, .least = 0, .most = 1,
       .heading = "Audio", .help = "How sure the speech detector must be, 0 to 1"},
  };
}

Table recording_rows(TranscribeOptions& options) {
  return {
      {.name = "word_timestamps", .field = &options.word_timestamps,
       .heading = "Output", .help = "Time each word in JSON (subtitles always do)"},
      {.name = "vad", .field = &options.vad,
       .heading = "Audio", .help = "Transcribe everything, with no speech detector"},
      {.name = "start", .field = &options.start, .least = 0, .most = 1e7, .form = Form::time,
       .heading = "Audio", .help = "Begin at these seconds or [hh:]mm:ss"},
      {.name = "end", .field = &options.end, .form = Form::time,
       .heading = "Audio", .help = "Stop there. Times stay in the file's clock"},
      {.name = "clip_timestamps", .field = &options.clip_timestamps, .least = 0, .most = 1e7,
       .form = Form::time, .heading = "Audio",
       .help = "Only these parts, as START,END,START,END and so on", .most_items = max_listed},
      {.name = "track", .field = &options.track, .least = 0, .most = 999,
       .heading = "Audio", .help = "The audio track, from 0"},
      {.name = "channel", .field = &options.channel, .least = 0, .most = 999,
       .heading = "Audio", .help = "Use one channel, from 0"},
      {.name = "speakers_by_channel", .field = &options.speakers_by_channel,
       .heading = "Audio", .help = "Label speakers by the channel that they are on"},
      {.name = "speakers_by_voice", .field = &options.speakers_by_voice,
       .heading = "Audio", .help = "Label speakers by how they sound"},
      {.name = "min_speakers", .field = &options.min_speakers, .least = 1, .most = most_speakers,
       .heading = "Audio", .help = "Tell at least so many voices apart"},
      {.name = "max_speakers", .field = &options.max_speakers, .least = 1, .most = most_speakers,
       .heading = "Audio", .help = "And at most so many"},
      {.name = "timestamps", .field = &options.search.timestamps,
       .heading = "Search", .help = "Decode without timestamp tokens"},
      {.name = "sequential", .field = &options.sequential, .heading = "Search",
       .help = "The reference algorithm: one window after another, each\n"
               "prompted with the text before it"},
      {.name = "condition_on_previous_text", .field = &options.condition_on_previous_text,
       .heading = "Search", .help = "Leave that prompt out"},
      {.name = "urgent", .field = &options.urgent, .changes_transcript = false,
       .for_programs = true},
  };
}

Table live_rows(LiveOptions& options) {
  return {
      {.name = "pause", .field = &options.pause, .least = 0, .most = 60,
       .help = "The seconds of silence that end a turn"},
      {.name = "previews", .field = &options.previews,
       .help = "Give only final text, for less work"},
      {.name = "sample_rate", .field = &options.input_rate, .least = 1000, .most = 384000,
       .for_programs = true},
  };
}

Table engine_rows(EngineOptions& options) {
  return {
      {.name = "model", .field = &options.model,
       .help = "parakeet, tiny, base, small, large-v3, turbo or another name from\n"
               "'harken models'; a Hugging Face id; a folder; a file; or a pair\n"
               "such as parakeet+small (default: HARKEN_MODEL, or what suits)"},
      {.name = "device", .field = &options.device,
       .help = "auto (the fastest), cpu, cuda[:N], vulkan[:N], opencl[:N] or part\n"
               "of a name from 'harken devices'"},
      {.name = "weights", .field = &options.weights,
       .choices = {"auto", "f32", "f16", "int8", "int4", "fp8"},
       .help = "auto, f32, f16, int8, int4 or fp8"},
      {.name = "task", .field = &options.task, .choices = {"transcribe", "translate"}},
      {.name = "threads", .field = &options.threads, .least = 0, .most = max_threads,
       .help = "CPU threads (default: one a core)"},
      {.name = "batch", .field = &options.batch, .least = 0, .most = max_batch,
       .help = "30-second windows in flight on each device"},
      {.name = "beam_size", .field = &options.beam_size, .least = 1, .most = max_beam_size},
      {.name = "max_memory", .field = &options.max_memory, .form = Form::size,
       .help = "Memory to use on each device, such as 800M or 4G"},
      {.name = "speaker_model", .field = &options.speaker_model,
       .help = "The weights that tell voices apart, in place of a download"},
      {.name = "segmentation_model", .field = &options.segmentation_model,
       .help = "Likewise, those that find where speakers change"},
      {.name = "profile", .field = &options.profile,
       .help = "Print the time taken by each stage and kernel"},
  };
}

// clang-format on

void copy_values(const Table& given, const Table& into) {
  for (const Option& option : into) {
    const Field from = find(given, option.name).field;
    std::visit([&]<class T>(T* field) { *field = *std::get<T*>(from); }, option.field);
  }
}

Table joined(Table rows, const Table& more) {
  rows.insert(rows.end(), more.begin(), more.end());
  return rows;
}

}  // namespace

Table table(TranscribeOptions& options) {
  return joined(shared_rows(options), recording_rows(options));
}

Table table(LiveOptions& options) { return joined(shared_rows(options), live_rows(options)); }

Table table(EngineOptions& options) { return engine_rows(options); }

Option find(const Table& rows, std::string_view name) {
  return rows.at(std::ranges::find(rows, name, &Option::name) - rows.begin());
}

TranscribeOptions for_recording(LiveOptions live) {
  TranscribeOptions recording{.search = live.search};
  copy_values(shared_rows(live), shared_rows(recording));
  return recording;
}

LiveOptions for_live(TranscribeOptions recording, LiveOptions live) {
  live.search = recording.search;
  copy_values(shared_rows(recording), shared_rows(live));
  return live;
}

}  // namespace harken::options
