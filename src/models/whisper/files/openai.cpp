#include "models/whisper/files/openai.h"

#include "checkpoint/bad_model.h"
#include "checkpoint/folder.h"
#include "checkpoint/limits.h"
#include "checkpoint/pytorch.h"
#include "hub/pinned.h"
#include "models/whisper/files/catalogue.h"
#include "models/whisper/files/folder.h"
#include "models/whisper/files/stored.h"
#include "models/whisper/files/vocabulary.h"

namespace harken::whisper {
namespace fs = std::filesystem;
namespace {

// All of OpenAI's models have the text tokens of one of these two.
constexpr hub::PinnedFile english_tokens{
    .repository = "openai/whisper-tiny.en",
    .revision = "87c7102498dcde7456f24cfd30239ca606ed9063",
    .name = folder_files::vocabulary,
    .sha256 = "3ba3c3109ff33976c4bd966589c11ee14fcaa1f4c9e5e154c2ed7f99d80709e7",
    .size = 798'156};
constexpr hub::PinnedFile multilingual_tokens{
    .repository = "openai/whisper-tiny",
    .revision = "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    .name = folder_files::vocabulary,
    .sha256 = "8f680bba319e01a653d2e8a5dbc17a9157179e0576e6ce74ce0c06356c6e24f9",
    .size = 835'550};

ModelConfig read_shape(const checkpoint::PytorchFile& file, const std::string& name) {
  const auto size = [&](const std::string& key) {
    const auto found = file.integers.find("dims." + key);
    if (found == file.integers.end() || found->second < 1 ||
        found->second > checkpoint::model_limits::vocabulary) {
      checkpoint::bad_model("{} is damaged: its {} is missing or out of range", name, key);
    }
    return static_cast<int>(found->second);
  };
  ModelConfig shape{.name = name,
                    .width = size("n_audio_state"),
                    .hidden = 4 * size("n_audio_state"),
                    .encoder_layers = size("n_audio_layer"),
                    .decoder_layers = size("n_text_layer"),
                    .mel_bins = size("n_mels"),
                    .vocabulary = size("n_vocab")};
  check_fixed_sizes(shape, {.encoder_heads = size("n_audio_head"),
                            .decoder_heads = size("n_text_head"),
                            .decoder_hidden = 4 * size("n_text_state"),
                            .audio_positions = size("n_audio_ctx"),
                            .text_positions = size("n_text_ctx")});
  return shape;
}

fs::path vocabulary_for(const fs::path& path, const ModelConfig& shape) {
  for (const char* name : {folder_files::vocabulary, folder_files::tokenizer}) {
    if (checkpoint::has(path.parent_path(), name)) return path.parent_path() / name;
  }
  try {
    return hub::download_pinned(
        shape.vocabulary == english_vocabulary ? english_tokens : multilingual_tokens, {});
  } catch (const Error& error) {
    if (error.code() != ErrorCode::network) throw;
    throw Error(error.code(), fmt::format("{} needs a {} beside it, or from the hub: {}",
                                          shape.name, folder_files::vocabulary, error.what()));
  }
}

}  // namespace

bool is_openai(std::span<const std::byte> bytes, const std::string& name) {
  return checkpoint::is_pytorch(bytes) &&
         checkpoint::read_pytorch(bytes, name).integers.contains("dims.n_vocab");
}

std::unique_ptr<Checkpoint> open_openai(const fs::path& path, const std::string& name) {
  const auto file = std::make_shared<const base::MappedFile>(path);
  const checkpoint::PytorchFile contents = checkpoint::read_pytorch(file->bytes(), name);
  Stated stated{.shape = read_shape(contents, name)};
  StoredTensors tensors;
  for (const auto& [key, view] : contents.tensors) {
    constexpr std::string_view prefix = "model_state_dict.";
    if (key.starts_with(prefix))
      tensors[from_openai_name(key.substr(prefix.size()))] = {file, view};
  }
  stated.pieces = read_vocabulary(vocabulary_for(path, stated.shape));
  return stored_checkpoint(std::move(stated), std::move(tensors));
}

}  // namespace harken::whisper
