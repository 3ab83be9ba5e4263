// Models as the transformers library saves them, or as CTranslate2 converts them.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "models/whisper/files/checkpoint.h"

namespace harken::whisper {

namespace folder_files {
inline constexpr const char* config = "config.json";
inline constexpr const char* generation = "generation_config.json";  // Optional.
inline constexpr const char* vocabulary = "vocab.json";
inline constexpr const char* tokenizer = "tokenizer.json";  // Serves where `vocabulary` is absent.
inline constexpr const char* ctranslate2_weights = "model.bin";
inline constexpr const char* token_list = "vocabulary.json";  // Serves where `tokenizer` is absent.
inline constexpr const char* token_lines = "vocabulary.txt";  // The older form of that list.
}  // namespace folder_files

// Whether the folder's configuration is that of a Whisper converted by CTranslate2.
bool is_ctranslate2(const std::filesystem::path& folder);

// Whether it is that, or the configuration of a Whisper that transformers saved.
bool is_whisper(const std::filesystem::path& folder);

// The sizes in the folder's configuration. Throws unless it is Whisper's.
ModelConfig read_folder_shape(const std::filesystem::path& folder, const std::string& name);

// The files that opening it would read; empty unless all that are needed are there. `weights`, if
// not empty, names the one file of the folder to take them from.
std::vector<std::filesystem::path> model_files(const std::filesystem::path& folder,
                                               const std::filesystem::path& weights = {});

std::unique_ptr<Checkpoint> open_folder(const std::filesystem::path& folder,
                                        const std::string& name,
                                        const std::filesystem::path& weights = {});

}  // namespace harken::whisper
