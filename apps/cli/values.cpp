#include "values.h"

#include <fmt/core.h>

#include <algorithm>

#include "harken/error.h"
#include "harken/subtitles.h"

namespace harken::cli {
void usage_error(const std::string& message) { throw Error(ErrorCode::invalid_argument, message); }

std::string trimmed(std::string_view text) { return std::string(base::without_margins(text)); }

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
