// The checks that need no model: each row's range, and the options that exclude each other.
#include <fmt/core.h>

#include <algorithm>

#include "base/messages.h"
#include "base/text.h"
#include "base/text_file.h"
#include "harken/option_table.h"

namespace harken::options {
namespace {

using base::require;

template <class T>
void check_value(const Option& option, const T& value) {
  std::string name(option.name);
  std::ranges::replace(name, '_', ' ');
  if constexpr (std::is_arithmetic_v<T>) {
    const auto number = static_cast<double>(value);
    require(number >= option.least && number <= option.most,  // NaN is neither.
            fmt::format("{} must be between {} and {}, not {}", name, option.least, option.most,
                        value));
  } else if constexpr (std::is_same_v<T, std::string>) {
    require(static_cast<double>(value.size()) <= option.most,
            fmt::format("the {} may have at most {} bytes", name, option.most),
            ErrorCode::too_large);
  } else if constexpr (std::ranges::range<T>) {
    const size_t fewest = std::is_same_v<T, std::vector<int>> ? 0 : 1;
    require(value.size() >= fewest && value.size() <= option.most_items,
            fmt::format("{} takes between {} and {} values, not {}", name, fewest,
                        option.most_items, value.size()));
    for (const auto item : value) check_value(option, item);
  } else if constexpr (!std::is_enum_v<T>) {
    if (value) check_value(option, *value);
  }
}

void check_rows(const Table& rows) {
  for (const Option& option : rows) {
    std::visit([&](const auto* field) { check_value(option, *field); }, option.field);
  }
}

void check_clips(const TranscribeOptions& options) {
  const std::vector<double>& times = options.clip_timestamps;
  for (size_t i = 1; i < times.size(); ++i) {
    require(i % 2 == 1 ? times[i] > times[i - 1] : times[i] >= times[i - 1],
            fmt::format("clip timestamps must rise, as in 10,20,45,60, but {} follows {}", times[i],
                        times[i - 1]));
  }
  require(times.front() < options.end.value_or(INFINITY) &&
              (times.size() % 2 == 1 || times.back() > options.start),
          "the clip timestamps all lie outside the start and the end");
}

void check_voices(const TranscribeOptions& options) {
  require(!(options.wants_voices() && options.speakers_by_channel),
          "speakers are labelled by voice or by channel, and only voices can be counted or named; "
          "leave out one of the two");
  require(options.min_speakers.value_or(1) <= options.max_speakers.value_or(most_speakers),
          "the least number of speakers is above the most");
  require(options.known_speakers.size() <= most_speakers,
          fmt::format("at most {} speakers' samples can be given", most_speakers));
  for (const auto& [name, sample] : options.known_speakers) {
    const bool plain = std::ranges::none_of(name, [](unsigned char c) { return c < ' '; }) &&
                       base::whole_characters(name) == name;
    require(plain && !base::without_margins(name).empty() && name.size() <= max_speaker_name_bytes,
            fmt::format("a speaker's name must be one line of 1 to {} bytes of UTF-8",
                        max_speaker_name_bytes));
    require(sample && !sample->empty(), fmt::format("the sample of {} is empty", name));
    require(sample->size() <= max_speaker_sample_bytes,
            fmt::format("the sample of {} has more than {} bytes; a minute is enough", name,
                        max_speaker_sample_bytes),
            ErrorCode::too_large);
  }
}

}  // namespace

void check(TranscribeOptions options) {
  check_rows(table(options));
  require(!options.end || *options.end > options.start,
          fmt::format("the end, {} s, must come after the start, {} s", options.end.value_or(0),
                      options.start));
  check_clips(options);
  check_voices(options);
  require(!(options.channel && options.speakers_by_channel),
          "speakers cannot be labelled by channel when one channel is chosen; leave out one of "
          "the two");
  require(!(options.sequential && options.speakers_by_channel),
          "speakers cannot be labelled in sequential mode; leave out one of the two");
}

void check(LiveOptions options) { check_rows(table(options)); }

void check(EngineOptions options) { check_rows(table(options)); }

void check(OutputOptions options) { check_rows(table(options)); }

}  // namespace harken::options
