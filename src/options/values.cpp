#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <set>
#include <sstream>

#include "base/text.h"
#include "harken/languages.h"
#include "harken/option_table.h"
#include "harken/option_values.h"

namespace harken::options {
namespace {

[[noreturn]] void refuse(const std::string& message) {
  throw Error(ErrorCode::invalid_argument, message);
}

std::string trimmed(std::string_view text) { return std::string(base::without_margins(text)); }

std::string range_text(double least, double most) {
  return std::isinf(most) ? "" : fmt::format(" from {} to {}", least, most);
}

std::optional<double> to_number(const std::string& text) {
  std::istringstream stream(text);
  stream.imbue(std::locale::classic());
  double value = 0;
  const bool hexadecimal = text.find_first_of("xX") != text.npos;
  if (hexadecimal || !(stream >> value) || !stream.eof() || !std::isfinite(value)) return {};
  return value;
}

template <class T>
T parse_whole(std::string_view typed, double least, double most) {
  const std::string text = trimmed(typed);
  T value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const auto number = static_cast<double>(value);
  if (error != std::errc() || *end != '\0' || number < least || number > most) {
    refuse(fmt::format("'{}' is not a whole number{}", text, range_text(least, most)));
  }
  return value;
}

// "1h2m30s", "1 h 30 min", "90s"
std::optional<double> time_in_units(std::string text) {
  struct Unit {
    std::string_view name;
    double seconds;
  };
  double seconds = 0;
  double least = INFINITY;
  for (const auto [name, size] :
       {Unit{"h", 3600}, {"ms", 1e-3}, {"min", 60}, {"m", 60}, {"s", 1}}) {
    const size_t at = text.find(name);
    if (at == text.npos) continue;
    const double count = to_number(trimmed(text.substr(0, at))).value_or(-1);
    if (count < 0 || size >= least) return std::nullopt;
    seconds += count * size;
    least = size;
    text = trimmed(text.substr(at + name.size()));
  }
  return text.empty() && least < INFINITY ? std::optional(seconds) : std::nullopt;
}

// "90.5", "1:30", "0:01:30,500"
std::optional<double> time_on_clock(const std::string& text) {
  std::vector<std::string> fields = split(text, ':');
  if (fields.size() > 3) return std::nullopt;
  if (fields.size() > 1) std::ranges::replace(fields.back(), ',', '.');  // As SRT writes it.
  double seconds = 0;
  for (const std::string& field : fields) {
    const double value = to_number(field).value_or(-1);
    if (value < 0 || (&field != &fields.front() && value >= 60) ||
        (&field != &fields.back() && value != std::floor(value))) {
      return std::nullopt;
    }
    seconds = seconds * 60 + value;
  }
  return seconds;
}

std::string parse_language(std::string_view typed) {
  std::string word = base::folded(typed);
  if (word.empty() || word == "auto" || word == "none") return {};
  if (word == "multi") return word;
  std::set<std::string> codes;
  for (const std::string& name : split(typed, ',')) codes.insert(language_and_script(name));
  return fmt::format("{}", fmt::join(codes, ","));
}

// It may have a minus sign where the option's range has a stated part below zero.
double parse_time_of(const Option& option, std::string_view typed) {
  if (std::isinf(option.least) || option.least >= 0) return parse_time(typed);
  const std::string text = trimmed(typed);
  const double seconds = text.starts_with('-') ? -parse_time(text.substr(1)) : parse_time(text);
  if (seconds < option.least || seconds > option.most) {
    refuse(
        fmt::format("'{}' is not a time{} seconds", text, range_text(option.least, option.most)));
  }
  return seconds;
}

template <class T>
void store(const Option& option, const std::string& typed, T& field) {
  if constexpr (std::is_same_v<T, bool>) {
    field = parse_choice(typed, {"false", "true", "0", "1"}) % 2 == 1;
  } else if constexpr (std::is_integral_v<T>) {
    field = option.form == Form::size ? static_cast<T>(parse_size(typed))
                                      : parse_whole<T>(typed, option.least, option.most);
  } else if constexpr (std::is_same_v<T, double>) {
    field = option.form == Form::time ? parse_time_of(option, typed)
                                      : parse_number(typed, option.least, option.most);
  } else if constexpr (std::is_enum_v<T>) {
    field = static_cast<T>(parse_choice(typed, option.choices));
  } else if constexpr (std::is_same_v<T, std::string>) {
    field = option.form == Form::language ? parse_language(typed) : typed;
  } else if constexpr (std::is_same_v<T, std::vector<double>>) {
    // "0,2" has a decimal comma, and is no ladder. The command has always taken "0,1" for one.
    const bool decimal = option.form == Form::plain && std::ranges::count(typed, ',') == 1 &&
                         typed.find_first_of(". ") == typed.npos;
    if (decimal && typed != "0,1") parse_number(typed, option.least, option.most);
    field.clear();
    // As in openai-whisper, no times mean from the beginning.
    if (option.form == Form::time && trimmed(typed).empty()) return field.push_back(0);
    for (const std::string& item : split(typed, ',')) store(option, item, field.emplace_back());
  } else if constexpr (std::is_same_v<T, std::vector<int>>) {
    field.clear();
    if (trimmed(typed).empty() || is_none(typed)) return;
    for (const std::string& item : split(typed, ',')) store(option, item, field.emplace_back());
  } else if (is_none(typed)) {
    field.reset();
  } else {
    store(option, typed, field.emplace());
  }
}

}  // namespace

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (size_t first = 0, end = 0; end != text.npos; first = end + 1) {
    end = text.find(separator, first);
    parts.push_back(trimmed(text.substr(first, end - first)));
  }
  return parts;
}

bool is_none(std::string_view typed) { return base::folded(typed) == "none"; }

int64_t parse_integer(std::string_view typed, double least, double most) {
  return parse_whole<int64_t>(typed, least, most);
}

double parse_number(std::string_view typed, double least, double most) {
  const std::string text = trimmed(typed);
  const std::optional<double> value = to_number(text);
  if (!value || *value < least || *value > most) {
    refuse(fmt::format("'{}' is not a number{}{}", text, range_text(least, most),
                       text.find(',') == text.npos ? "" : "; write decimals with a point"));
  }
  return *value;
}

double parse_time(std::string_view typed) {
  const std::string text = base::folded(typed);
  std::optional<double> seconds = time_on_clock(text);
  if (!seconds) seconds = time_in_units(text);
  if (!seconds || *seconds > 1e9) {
    refuse(fmt::format("'{}' is not a time; write 90.5, 1:30, 1:02:30 or 1m30s", trimmed(typed)));
  }
  return *seconds;
}

uint64_t parse_size(std::string_view typed) {
  std::string text = base::folded(typed);
  if (text.ends_with('b')) text.pop_back();
  if (text.ends_with('i')) text.pop_back();
  const size_t unit = text.empty() ? text.npos : std::string_view("kmgt").find(text.back());
  if (unit != text.npos) text.pop_back();
  const bool in_bytes = unit == text.npos && base::folded(typed).ends_with('b');
  const int shift = unit != text.npos ? 10 * static_cast<int>(unit + 1) : in_bytes ? 0 : 20;
  const double bytes = std::ldexp(to_number(trimmed(text)).value_or(0), shift);
  if (bytes < 1 || bytes > 0x1p50) {
    refuse(fmt::format("'{}' is not a size; write 800M or 4G", trimmed(typed)));
  }
  return static_cast<uint64_t>(bytes);
}

size_t parse_choice(std::string_view typed, const std::vector<std::string_view>& choices) {
  const auto found = std::ranges::find(choices, base::folded(typed));
  if (found != choices.end()) return found - choices.begin();
  refuse(fmt::format("'{}' is not one of {}", trimmed(typed), fmt::join(choices, ", ")));
}

std::vector<double> temperature_ladder(double first, double step) {
  std::vector<double> ladder{first};
  for (int n = 1; step > 0 && first + (n * step) < 1 + 1e-6; ++n) {
    ladder.push_back(std::min(1.0, std::round((first + (n * step)) * 1e6) / 1e6));
  }
  return ladder;
}

void set_diarize(TranscribeOptions& options, std::string_view typed) {
  const size_t choice = parse_choice(typed, {"voices", "channels", "none"});
  options.speakers_by_voice = choice == 0;
  options.speakers_by_channel = choice == 1;
}

void set_speakers(TranscribeOptions& options, std::string_view typed) {
  const std::vector<std::string> ends = split(typed, '-');
  if (ends.size() > 2 || ends.front().empty() || ends.back().empty())
    refuse(fmt::format("'{}' is not a number of speakers; write 2 or 2-4", trimmed(typed)));
  options.min_speakers = parse_whole<int>(ends.front(), 1, most_speakers);
  options.max_speakers = parse_whole<int>(ends.back(), *options.min_speakers, most_speakers);
}

void set(const Option& option, const std::string& typed) {
  std::visit([&](auto* field) { store(option, typed, *field); }, option.field);
}

}  // namespace harken::options
