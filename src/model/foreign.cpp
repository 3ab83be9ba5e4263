#include "model/foreign.h"

#include "harken/files.h"
#include "model/bad_model.h"

namespace harken {
namespace {

using namespace std::string_view_literals;

struct Kind {
  std::string_view magic;
  std::string_view what;
};

constexpr std::string_view web_page = "a web page, not the file itself; download it again";
constexpr std::string_view pytorch =
    "a PyTorch checkpoint or a zip archive; use the model's safetensors or ggml version";
constexpr std::string_view utf16 = "UTF-16 text; save it as UTF-8";

// Each is too long, or too odd, to be the start of a safetensors header's length.
constexpr Kind kinds[] = {
    {"version https://git-lfs", "a Git LFS pointer, not the file itself; run 'git lfs pull'"},
    {"GGUF", "a GGUF file; Harken reads whisper.cpp's ggml .bin files and safetensors"},
    {"PK\3\4", pytorch},
    {"\x80\x02\x8a\x0a", pytorch},
    {"<!DOCTYPE", web_page},
    {"<!doctype", web_page},
    {"<html", web_page},
    {"\xFF\xFE{"sv, utf16},
    {"\xFE\xFF\0{"sv, utf16},
};

}  // namespace

void refuse_foreign(std::span<const std::byte> bytes, const std::string& source) {
  if (bytes.empty()) bad_model("{} is empty; download or copy it again", source);
  for (const Kind& kind : kinds) {
    if (as_text(bytes).starts_with(kind.magic)) bad_model("{} is {}", source, kind.what);
  }
  if (as_text(bytes).substr(0, 32).find("WhisperSpec") != std::string_view::npos) {
    bad_model("{} is only part of a CTranslate2 model; name its folder", source);
  }
}

std::string_view json_text(std::span<const std::byte> bytes, const std::string& source) {
  refuse_foreign(bytes, source);
  return as_text(bytes);
}

}  // namespace harken
