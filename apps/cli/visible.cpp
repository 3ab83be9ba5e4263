#include "visible.h"

#include <fmt/core.h>
#include <utf8proc.h>

#include "base/text_file.h"

namespace harken::cli {
namespace {

bool is_control(int32_t code) { return utf8proc_category(code) == UTF8PROC_CATEGORY_CC; }

// Unicode's Bidi_Control property, and the separators of lines and paragraphs.
bool moves_text(int32_t code) {
  return code == 0x061C || code == 0x200E || code == 0x200F || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

std::string spelling(int32_t code) {
  if (code == '\n') return "\\n";
  if (code == '\r') return "\\r";
  if (code == '\t') return "\\t";
  return code < 0x80 ? fmt::format("\\x{:02x}", code) : fmt::format("\\u{:04x}", code);
}

std::string spelled_out(std::string_view text, bool (*is_unsafe)(int32_t)) {
  std::string shown;
  while (!text.empty()) {
    const auto [code, length] = base::first_code_point(text);
    if (code < 0) {
      shown += fmt::format("\\x{:02x}", static_cast<uint8_t>(text[0]));
    } else {
      shown += is_unsafe(code) ? spelling(code) : std::string(text.substr(0, length));
    }
    text.remove_prefix(length);
  }
  return shown;
}

}  // namespace

std::string visible_line(std::string_view text) {
  return spelled_out(text, [](int32_t code) { return is_control(code) || moves_text(code); });
}

std::string visible_text(std::string_view text) {
  return spelled_out(text, [](int32_t code) {
    return is_control(code) && code != '\n' && code != '\r' && code != '\t';
  });
}

}  // namespace harken::cli
