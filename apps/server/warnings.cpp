#include "server/warnings.h"

#include <fmt/core.h>

#include "base/text.h"
#include "server/json.h"

namespace harken::server {
namespace {

// nginx gives all of a response's headers 4 KB, and answers 502 past that.
constexpr size_t most_header_bytes = 2000;

}  // namespace

std::string ascii_json(std::string_view text) {
  return Json(text).dump(-1, ' ', true, Json::error_handler_t::replace);
}

std::string warnings_json(const Warnings& warnings) { return dump(warnings); }

std::string warning_members(const Transcript& summary) {
  return R"("warnings":)" + warnings_json(summary.warnings) +
         (summary.incomplete ? R"(,"incomplete":true)" : "");
}

void add_warning_headers(HttpConnection& connection, const Warnings& warnings, bool incomplete) {
  if (incomplete) connection.add_header("Harken-Incomplete", "true");
  std::string list;
  for (size_t i = 0; i < warnings.size(); ++i) {
    list += i == 0 ? "[" : ", ";
    const std::string item = ascii_json(std::string_view(warnings[i]).substr(0, most_header_bytes));
    if (list.size() + item.size() > most_header_bytes) {
      list += fmt::format(R"("{} more do not fit in this header")", warnings.size() - i);
      break;
    }
    list += item;
  }
  if (!list.empty()) connection.add_header("Harken-Warnings", list + "]");
}

std::string clipped(std::string_view text) {
  return std::string(text.substr(0, base::character_start(text, max_setting_bytes)));
}

void trim_context(std::string& prompt, std::string& hotwords, Warnings& warnings) {
  if (const size_t size = prompt.size(); size > max_setting_bytes) {
    // Swapping frees the memory, which assigning need not.
    prompt.substr(base::character_start(prompt, size - max_setting_bytes)).swap(prompt);
    warnings.push_back(
        fmt::format("the prompt is cut to the last {} of its {} bytes", prompt.size(), size));
  }
  if (const size_t size = hotwords.size(); size > max_setting_bytes) {
    clipped(hotwords).swap(hotwords);
    warnings.push_back(fmt::format("the hotwords are cut to the first {} of their {} bytes",
                                   hotwords.size(), size));
  }
}

}  // namespace harken::server
