#include "checkpoint/foreign.h"

#include "base/files.h"
#include "base/text_file.h"
#include "checkpoint/bad_model.h"

namespace harken::checkpoint {
namespace {

struct Kind {
  std::string_view magic;
  std::string_view what;
};

constexpr std::string_view web_page = "a web page, not the file itself; download it again";

// Each is too long, or too odd, to be the start of a safetensors header's length.
constexpr Kind kinds[] = {
    {"version https://git-lfs", "a Git LFS pointer, not the file itself; run 'git lfs pull'"},
    {"GGUF", "a GGUF file; Harken reads whisper.cpp's ggml .bin files and safetensors"},
    {"PK\3\4", "a PyTorch checkpoint or a zip archive, which is not the kind of file needed here"},
    {"\x80\x02\x8a\x0a", "a PyTorch checkpoint from before version 1.6; load it and save it again"},
    {"<!DOCTYPE", web_page},
    {"<!doctype", web_page},
    {"<html", web_page},
};

}  // namespace

void refuse_foreign(std::span<const std::byte> bytes, const std::string& source) {
  if (bytes.empty()) bad_model("{} is empty; download or copy it again", source);
  for (const Kind& kind : kinds) {
    if (base::as_text(bytes).starts_with(kind.magic)) bad_model("{} is {}", source, kind.what);
  }
  if (base::as_text(bytes).substr(0, 32).find("WhisperSpec") != std::string_view::npos) {
    bad_model("{} is only part of a CTranslate2 model; name its folder", source);
  }
}

std::string saved_text(std::span<const std::byte> bytes, const std::string& source) {
  try {
    return base::decode_text(base::as_text(bytes));
  } catch (const Error& error) {
    bad_model("{} is damaged: {}", source, error.what());
  }
}

std::string json_text(std::span<const std::byte> bytes, const std::string& source) {
  refuse_foreign(bytes, source);
  return saved_text(bytes, source);
}

}  // namespace harken::checkpoint
