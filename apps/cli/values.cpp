#include "values.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <optional>

#include "harken/error.h"
#include "harken/subtitles.h"

namespace harken::cli {
namespace {

std::optional<double> to_number(const std::string& text) {
  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  const bool hexadecimal = text.find_first_of("xX") != text.npos;
  if (text.empty() || hexadecimal || *end != '\0' || !std::isfinite(value)) return std::nullopt;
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

}  // namespace

void usage_error(const std::string& message) { throw Error(ErrorCode::invalid_argument, message); }

std::string trimmed(std::string_view text) { return std::string(base::without_margins(text)); }

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (size_t first = 0, end = 0; end != text.npos; first = end + 1) {
    end = text.find(separator, first);
    parts.push_back(trimmed(text.substr(first, end - first)));
  }
  return parts;
}

bool is_truth_value(std::string_view typed) {
  const std::string word = base::folded(typed);
  return word == "true" || word == "false";
}

bool is_none(std::string_view typed) { return base::folded(typed) == "none"; }

int64_t parse_integer(std::string_view typed, int64_t least, int64_t most) {
  const std::string text = trimmed(typed);
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || *end != '\0' || value < least || value > most) {
    usage_error(fmt::format("'{}' is not a whole number from {} to {}", text, least, most));
  }
  return value;
}

double parse_number(std::string_view typed, double least, double most) {
  const std::string text = trimmed(typed);
  const std::optional<double> value = to_number(text);
  if (!value || *value < least || *value > most) {
    usage_error(fmt::format("'{}' is not a number from {} to {}{}", text, least, most,
                            text.find(',') == text.npos ? "" : "; write decimals with a point"));
  }
  return *value;
}

double parse_time(std::string_view typed) {
  const std::string text = base::folded(typed);
  std::optional<double> seconds = time_on_clock(text);
  if (!seconds) seconds = time_in_units(text);
  if (!seconds || *seconds > 1e9) {
    usage_error(
        fmt::format("'{}' is not a time; write 90.5, 1:30, 1:02:30 or 1m30s", trimmed(typed)));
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
    usage_error(fmt::format("'{}' is not a size; write 800M or 4G", trimmed(typed)));
  }
  return static_cast<uint64_t>(bytes);
}

size_t parse_choice(std::string_view typed, std::initializer_list<std::string_view> choices) {
  const auto found = std::ranges::find(choices, base::folded(typed));
  if (found != choices.end()) return found - choices.begin();
  std::string list;
  for (const std::string_view choice : choices) (list += list.empty() ? "" : ", ") += choice;
  usage_error(fmt::format("'{}' is not one of {}", trimmed(typed), list));
}

std::string time_text(double seconds) {
  const int64_t whole = std::llround(std::clamp(seconds, 0.0, 1e12));
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string size_text(uint64_t bytes) {
  const auto value = static_cast<double>(bytes);
  if (value >= 1e9) return fmt::format("{:.1f} GB", value / 1e9);
  if (value >= 1e6) return fmt::format("{:.0f} MB", value / 1e6);
  return fmt::format("{:.0f} kB", value / 1e3);
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string table_text(const std::vector<std::vector<std::string>>& rows,
                       std::string_view alignment) {
  std::vector<int> widths(alignment.size());
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], display_columns(row[i]));
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - display_columns(row[i]), ' ');
      line += (alignment[i] == '>' ? padding + row[i] : row[i] + padding) + "  ";
    }
    text += line.erase(line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

}  // namespace harken::cli
