#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace harken::whisper {

// The bytes of each text token, by id, from a vocab.json, tokenizer.json, vocabulary.json or
// vocabulary.txt.
std::vector<std::string> read_vocabulary(const std::filesystem::path& path);

// The 256 single bytes, in the order in which GPT-2's vocabulary and Whisper's begin.
std::vector<std::string> byte_tokens();

}  // namespace harken::whisper
