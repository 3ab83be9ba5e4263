#include "base/text_file.h"

#include <fmt/core.h>
#include <unicode/ucnv.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <memory>
#include <system_error>

#include "harken/error.h"

namespace harken::base {
namespace {

using Converter = std::unique_ptr<UConverter, decltype(&ucnv_close)>;

// One that stops at the first fault.
Converter open_converter(const char* encoding) {
  UErrorCode status = U_ZERO_ERROR;
  Converter converter(ucnv_open(encoding, &status), ucnv_close);
  ucnv_setToUCallBack(converter.get(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &status);
  if (U_FAILURE(status)) {
    throw Error(ErrorCode::bad_input, fmt::format("it is {} text; save it as UTF-8", encoding));
  }
  return converter;
}

}  // namespace

std::string decode_text(std::string_view bytes) {
  if (bytes.empty()) return {};
  UErrorCode status = U_ZERO_ERROR;
  int32_t mark = 0;
  const std::string head(bytes.substr(0, 4));
  const char* encoding =
      ucnv_detectUnicodeSignature(head.data(), static_cast<int32_t>(head.size()), &mark, &status);
  // The mark of UTF-7 is plain letters, with which a key may start.
  if (!encoding || std::string_view(encoding) == "UTF-7") encoding = "UTF-8", mark = 0;
  const auto from = open_converter(encoding);
  const auto to = open_converter("UTF-8");

  std::string text;
  text.reserve(bytes.size());
  std::array<char, 16384> block;
  std::array<UChar, 1024> pivot;
  UChar* pivot_first = pivot.data();
  UChar* pivot_last = pivot.data();
  const char* source = std::to_address(bytes.begin()) + mark;
  do {
    status = U_ZERO_ERROR;
    char* target = block.data();
    ucnv_convertEx(to.get(), from.get(), &target, block.data() + block.size(), &source,
                   std::to_address(bytes.end()), pivot.data(), &pivot_first, &pivot_last,
                   pivot.data() + pivot.size(), false, true, &status);
    text.append(block.data(), target);
  } while (status == U_BUFFER_OVERFLOW_ERROR);

  const size_t zero = text.find('\0');
  if (U_SUCCESS(status) && zero == text.npos) return text;
  const auto line = 1 + std::ranges::count(std::string_view(text).substr(0, zero), '\n') +
                    (zero == text.npos ? std::count(pivot_first, pivot_last, u'\n') : 0);
  throw Error(ErrorCode::bad_input,
              fmt::format("line {} is not {} text; save the file as UTF-8", line, encoding));
}

std::string read_text_file(const std::filesystem::path& path, size_t max_bytes) {
  const auto check_size = [max_bytes](uint64_t size) {
    if (size <= max_bytes) return;
    throw Error(ErrorCode::too_large, fmt::format("larger than the limit of {} bytes", max_bytes));
  };
  std::string bytes;
  std::error_code is_a_pipe;
  if (const uint64_t size = std::filesystem::file_size(path, is_a_pipe); !is_a_pipe) {
    check_size(size);
    bytes.reserve(size);
  }
  std::ifstream file(path, std::ios::binary);
  for (std::array<char, 65536> block; file;) {
    file.read(block.data(), block.size());
    check_size(bytes.size() + file.gcount());
    bytes.append(block.data(), file.gcount());
  }
  if (!file.eof()) throw Error(ErrorCode::io, std::generic_category().message(errno));
  return decode_text(bytes);
}

CodePoint first_code_point(std::string_view text) {
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  if (bytes[0] < 0x80) return {bytes[0]};
  int32_t code = 0;
  const auto length = utf8proc_iterate(bytes, std::ssize(text), &code);
  return length > 0 ? CodePoint{code, static_cast<size_t>(length)} : CodePoint();
}

std::u32string code_points(std::string_view text) {
  std::u32string result;
  while (!text.empty()) {
    const auto [code, length] = first_code_point(text);
    if (code >= 0) result += static_cast<char32_t>(code);
    text.remove_prefix(length);
  }
  return result;
}

std::string whole_characters(std::string_view bytes) {
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    const auto [code, length] = first_code_point(bytes);
    if (code >= 0) text += bytes.substr(0, length);
    bytes.remove_prefix(length);
  }
  return text;
}

}  // namespace harken::base
