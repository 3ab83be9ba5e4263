#include "c_api/options.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <span>

#include "c_api/status.h"

namespace harken::c_api {
namespace {

constexpr size_t max_struct_bytes = 4096;

// Every version of a struct ends on a whole field, with no padding for a later field to hide in.
template <typename Struct>
Struct completed(const Struct* given, Struct defaults, const char* name) {
  if (given == nullptr) return defaults;
  const size_t size = given->size;
  if (size == 0 || size > max_struct_bytes || size % alignof(Struct) != 0) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("{0}.size is {1}; set it to sizeof({0})", name, size));
  }
  const std::span bytes(reinterpret_cast<const unsigned char*>(given), size);
  const size_t known = std::min(size, sizeof(Struct));
  if (std::ranges::any_of(bytes.subspan(known), [](unsigned char byte) { return byte != 0; })) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("{} sets a field that Harken {} lacks; update the library", name,
                            harken_version()));
  }
  std::memcpy(&defaults, bytes.data(), known);
  return defaults;
}

template <typename Struct>
void initialise(Struct* options, size_t size, Struct defaults) {
  if (options == nullptr) return;
  defaults.size = size;
  std::memset(options, 0, size);
  std::memcpy(options, &defaults, std::min(size, sizeof(Struct)));
}

std::string text(const char* given) { return given != nullptr ? given : ""; }
Task task(int32_t translate) { return translate != 0 ? Task::translate : Task::transcribe; }

std::optional<double> unless_nan(double value) {
  return std::isnan(value) ? std::nullopt : std::optional(value);
}

template <class Number>
std::optional<Number> unless_zero(Number value) {
  return value == 0 ? std::nullopt : std::optional(value);
}

harken_options default_options() {
  // With no temperatures this allocates nothing, so it cannot throw into C.
  const TranscribeOptions options{.search = {.temperatures = {}}};
  const SearchOptions& search = options.search;
  return {.beam_size = search.beam_size,
          .best_of = search.best_of,
          .seed = search.seed,
          .patience = search.patience,
          .length_penalty = search.length_penalty.value_or(NAN),
          .compression_ratio_threshold = search.compression_ratio_threshold.value_or(NAN),
          .logprob_threshold = search.logprob_threshold.value_or(NAN),
          .no_speech_threshold = search.no_speech_threshold.value_or(NAN),
          .vad_threshold = options.vad_threshold,
          .end = NAN,
          .track = -1,
          .vad = options.vad,
          .timestamps = search.timestamps,
          .condition_on_previous_text = options.condition_on_previous_text};
}

harken_subtitle_options default_subtitle_options() {
  const SubtitleOptions options;
  return {.max_line_width = options.max_line_width,
          .max_line_count = options.max_line_count,
          .max_words = options.max_words,
          .max_seconds = options.max_seconds,
          .max_lead = options.max_lead};
}

SearchOptions search_options(const harken_options& options) {
  SearchOptions search{
      .beam_size = options.beam_size,
      .patience = options.patience,
      .best_of = options.best_of,
      .length_penalty = unless_nan(options.length_penalty),
      .compression_ratio_threshold = unless_nan(options.compression_ratio_threshold),
      .logprob_threshold = unless_nan(options.logprob_threshold),
      .no_speech_threshold = unless_nan(options.no_speech_threshold),
      .seed = options.seed,
      .timestamps = options.timestamps != 0};
  if (options.temperatures != nullptr || options.temperature_count > 0) {
    const auto given = array(options.temperatures, options.temperature_count, "temperatures");
    search.temperatures.assign(given.begin(), given.end());
  }
  return search;
}

std::vector<KnownSpeaker> known_speakers(const harken_options& options) {
  std::vector<KnownSpeaker> all;
  for (const harken_known_speaker& known :
       array(options.known_speakers, options.known_speaker_count, "known_speakers")) {
    const auto bytes = array(static_cast<const char*>(known.sample), known.sample_bytes, "sample");
    all.push_back(
        {text(known.name), std::make_shared<const std::string>(bytes.begin(), bytes.end())});
  }
  return all;
}

}  // namespace

EngineOptions read(const harken_engine_options* given) {
  static_assert(static_cast<int>(Weights::fp8) == HARKEN_WEIGHTS_FP8);
  const harken_engine_options options = completed(given, {}, "harken_engine_options");
  if (options.weights < 0 || options.weights > HARKEN_WEIGHTS_FP8) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("weights must be a HARKEN_WEIGHTS_ value, not {}", options.weights));
  }
  if (options.beam_size < 0 || options.beam_size > max_beam_size) {
    throw Error(ErrorCode::invalid_argument, fmt::format("beam_size must be from 0 to {}, not {}",
                                                         max_beam_size, options.beam_size));
  }
  return {.model = text(options.model),
          .device = options.device != nullptr ? options.device : "auto",
          .weights = static_cast<Weights>(options.weights),
          .task = task(options.translate),
          .threads = options.threads,
          .batch = options.batch,
          .beam_size = options.beam_size > 0 ? static_cast<int>(options.beam_size)
                                             : EngineOptions().beam_size,
          .max_memory = static_cast<size_t>(options.max_memory),
          .speaker_model = text(options.speaker_model),
          .segmentation_model = text(options.segmentation_model)};
}

TranscribeOptions read(const harken_options* given) {
  const harken_options options = completed(given, default_options(), "harken_options");
  return {.language = text(options.language),
          .task = task(options.translate),
          .search = search_options(options),
          .prompt = text(options.prompt),
          .hotwords = text(options.hotwords),
          .word_timestamps = options.word_timestamps != 0,
          .vad = options.vad != 0,
          .vad_threshold = options.vad_threshold,
          .sequential = options.sequential != 0,
          .condition_on_previous_text = options.condition_on_previous_text != 0,
          .start = options.start,
          .end = unless_nan(options.end),
          .track = options.track == -1 ? std::nullopt : std::optional<int>(options.track),
          .channel = options.use_channel != 0 ? std::optional<int>(options.channel) : std::nullopt,
          .speakers_by_channel = options.speakers_by_channel != 0,
          .speakers_by_voice = options.speakers_by_voice != 0,
          .min_speakers = unless_zero(options.min_speakers),
          .max_speakers = unless_zero(options.max_speakers),
          .known_speakers = known_speakers(options)};
}

OutputOptions read(const harken_subtitle_options* given) {
  const harken_subtitle_options options =
      completed(given, default_subtitle_options(), "harken_subtitle_options");
  return {.subtitles = {.max_line_width = options.max_line_width,
                        .max_line_count = options.max_line_count,
                        .max_words = options.max_words,
                        .max_seconds = options.max_seconds,
                        .reshape = options.reshape != 0,
                        .min_seconds = unless_zero(options.min_seconds),
                        .max_reading_speed = unless_zero(options.max_reading_speed),
                        .max_lead = options.max_lead,
                        .min_gap = options.min_gap,
                        .offset = options.offset},
          .highlight_words = options.highlight_words != 0,
          .dialogue = options.dialogue != 0};
}

harken_callbacks read(const harken_callbacks* given) {
  return completed(given, {}, "harken_callbacks");
}

}  // namespace harken::c_api

using namespace harken::c_api;

void harken_engine_options_init(harken_engine_options* options, size_t size) {
  initialise(options, size, {});
}

void harken_options_init(harken_options* options, size_t size) {
  initialise(options, size, default_options());
}

void harken_subtitle_options_init(harken_subtitle_options* options, size_t size) {
  initialise(options, size, default_subtitle_options());
}
