#include "output/text.h"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "harken/error.h"
#include "harken/output.h"

namespace harken {
namespace output {
namespace {

struct Decoded {
  utf8proc_int32_t code = -1;  // Negative for an invalid byte.
  size_t length = 1;
};

Decoded decode(std::string_view text) {
  Decoded next;
  const auto length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                       static_cast<utf8proc_ssize_t>(text.size()), &next.code);
  if (length > 0) next.length = length;
  return next;
}

// No-break spaces are left in place, as part of their word.
bool separates(utf8proc_int32_t code) {
  if (code < 0 || code == U' ' || code == U'\u3000') return true;
  const utf8proc_category_t category = utf8proc_category(code);
  return category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_ZL ||
         category == UTF8PROC_CATEGORY_ZP;
}

utf8proc_category_t category_of(char32_t code) {
  return utf8proc_category(static_cast<utf8proc_int32_t>(code));
}

}  // namespace

std::vector<Character> characters(std::string_view text) {
  std::vector<Character> found;
  utf8proc_int32_t previous = -1;
  utf8proc_int32_t state = 0;
  bool space = false;
  for (size_t at = 0; at < text.size();) {
    const auto [code, length] = decode(text.substr(at));
    if (separates(code)) {
      space = true;
      previous = -1;
      state = 0;
    } else {
      if (previous < 0 || utf8proc_grapheme_break_stateful(previous, code, &state)) {
        found.push_back({text.substr(at, 0), static_cast<char32_t>(code), 0, space});
      }
      Character& last = found.back();
      last.bytes = {last.bytes.data(), last.bytes.size() + length};
      last.columns += utf8proc_charwidth(code);
      previous = code;
      space = false;
    }
    at += length;
  }
  return found;
}

std::string one_line(std::string_view text) {
  std::string line;
  for (const Character& character : characters(text)) {
    if (character.space_before && !line.empty()) line += ' ';
    line += character.bytes;
  }
  return line;
}

bool is_unspaced_script(char32_t code) {
  static constexpr std::array<std::pair<char32_t, char32_t>, 8> blocks{{
      {0x0E00, 0x109F},    // Thai, Lao, Tibetan, Myanmar
      {0x1780, 0x17FF},    // Khmer
      {0x2E80, 0x312F},    // Radicals, punctuation, kana, Bopomofo
      {0x31F0, 0x31FF},    // Small katakana
      {0x3400, 0x9FFF},    // Ideographs
      {0xF900, 0xFAFF},    // Compatibility ideographs
      {0xFF00, 0xFF9F},    // Full- and half-width forms
      {0x20000, 0x3FFFF},  // Rare ideographs
  }};
  return std::ranges::any_of(
      blocks, [code](const auto& block) { return code >= block.first && code <= block.second; });
}

bool may_start_line(char32_t code) {
  static constexpr std::u32string_view follows_a_letter =
      U"ーぁぃぅぇぉっゃゅょゎァィゥェォッャュョヮ々ゝゞヽヾะาๆ";
  const utf8proc_category_t category = category_of(code);
  return category != UTF8PROC_CATEGORY_PE && category != UTF8PROC_CATEGORY_PF &&
         category != UTF8PROC_CATEGORY_PO && follows_a_letter.find(code) == follows_a_letter.npos;
}

bool may_end_line(char32_t code) {
  static constexpr std::u32string_view leading_vowels = U"เแโใไເແໂໃໄ";
  const utf8proc_category_t category = category_of(code);
  return category != UTF8PROC_CATEGORY_PS && category != UTF8PROC_CATEGORY_PI &&
         leading_vowels.find(code) == leading_vowels.npos;
}

}  // namespace output

int display_columns(std::string_view text) {
  int columns = 0;
  for (size_t at = 0; at < text.size();) {
    const auto [code, length] = output::decode(text.substr(at));
    columns += code < 0 ? 1 : utf8proc_charwidth(code);
    at += length;
  }
  return columns;
}

std::string read_text_file(const std::filesystem::path& path, size_t max_bytes) {
  const auto check_size = [max_bytes](uint64_t size) {
    if (size <= max_bytes) return;
    throw Error(ErrorCode::too_large, fmt::format("larger than the limit of {} bytes", max_bytes));
  };
  std::error_code is_a_pipe;
  if (const uint64_t size = std::filesystem::file_size(path, is_a_pipe); !is_a_pipe) {
    check_size(size);
  }
  std::ifstream file(path, std::ios::binary);
  std::string text;
  for (std::array<char, 65536> block; file;) {
    file.read(block.data(), block.size());
    check_size(text.size() + file.gcount());
    text.append(block.data(), file.gcount());
  }
  if (!file.eof()) throw Error(ErrorCode::io, std::generic_category().message(errno));

  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    throw Error(ErrorCode::bad_input, "it is UTF-16 text; save the file as UTF-8");
  }
  for (size_t at = 0; at < text.size();) {
    const auto [code, length] = output::decode(std::string_view(text).substr(at));
    if (code <= 0) {
      const auto line = std::ranges::count(std::string_view(text).substr(0, at), '\n') + 1;
      throw Error(ErrorCode::bad_input,
                  fmt::format("line {} is not UTF-8 text; save the file as UTF-8", line));
    }
    at += length;
  }
  return text;
}

}  // namespace harken
