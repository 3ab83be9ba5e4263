#include "models/whisper/files/folder.h"

#include "checkpoint/bad_model.h"
#include "checkpoint/folder.h"
#include "checkpoint/settings.h"
#include "models/whisper/files/ctranslate2.h"
#include "models/whisper/files/stored.h"
#include "models/whisper/files/vocabulary.h"

namespace harken::whisper {
namespace fs = std::filesystem;
namespace {

using checkpoint::has;
using checkpoint::Settings;

// Old versions of transformers leave out what equals their default, which is `tiny`.
ModelConfig read_shape(const Settings& config, const std::string& name) {
  const std::string type = config.find<std::string>("model_type").value_or("");
  if (type != "whisper")
    checkpoint::bad_model("{} is not a Whisper model: its type is '{}'", name, type);
  if (config.find<std::string>("activation_function").value_or("gelu") != "gelu" ||
      !config.find<bool>("tie_word_embeddings").value_or(true)) {
    checkpoint::bad_model("{} departs from Whisper in its activation or its output layer", name);
  }
  const auto size = [&](const char* key, int absent) {
    return config.find<int>(key).value_or(absent);
  };
  ModelConfig shape{.name = name,
                    .width = size("d_model", 384),
                    .hidden = size("encoder_ffn_dim", 1536),
                    .encoder_layers = size("encoder_layers", 4),
                    .decoder_layers = size("decoder_layers", 4),
                    .mel_bins = size("num_mel_bins", 80),
                    .vocabulary = size("vocab_size", 51865)};
  check_fixed_sizes(shape, {.encoder_heads = size("encoder_attention_heads", 6),
                            .decoder_heads = size("decoder_attention_heads", 6),
                            .decoder_hidden = size("decoder_ffn_dim", 1536),
                            .audio_positions = size("max_source_positions", 1500),
                            .text_positions = size("max_target_positions", 448)});
  return shape;
}

void read_generation(const Settings& settings, Stated& stated) {
  if (const auto id = settings.find<int>("no_timestamps_token_id")) stated.no_timestamps = id;
  if (auto tokens = settings.find<std::vector<int>>("suppress_tokens")) {
    stated.suppressed = std::move(tokens);
  }
  if (auto tokens = settings.find<std::vector<int>>("begin_suppress_tokens")) {
    stated.suppressed_first = std::move(tokens);
  }
  if (auto heads = settings.find<std::vector<std::pair<int, int>>>("alignment_heads")) {
    stated.alignment_heads = std::move(*heads);
  }
  // It may also be a list, with a language for each clip of a batch.
  if (const auto language = settings.find<nlohmann::json>("language");
      language && language->is_string()) {
    stated.language = language->get<std::string>();
  }
  if (settings.find<std::string>("task") == "translate") stated.translates = true;
}

// `weights` is the file that the user named, if any.
std::vector<std::string> weight_names(const fs::path& folder, const fs::path& weights) {
  if (!weights.empty()) return {base::path_text(weights)};
  if (has(folder, folder_files::ctranslate2_weights) && has(folder, folder_files::config) &&
      is_ctranslate2(folder)) {
    return {folder_files::ctranslate2_weights};
  }
  return checkpoint::weight_files(folder);
}

const char* vocabulary_name(const fs::path& folder) {
  for (const char* name :
       {folder_files::vocabulary, folder_files::tokenizer, folder_files::token_list}) {
    if (has(folder, name)) return name;
  }
  return folder_files::token_lines;
}

std::vector<std::string> read_pieces(const fs::path& folder, const std::string& name) {
  if (!has(folder, vocabulary_name(folder))) {
    checkpoint::bad_model(
        "{} has neither {} nor {}; copy one from the model that it was trained from", name,
        folder_files::vocabulary, folder_files::tokenizer);
  }
  return read_vocabulary(folder / vocabulary_name(folder));
}

std::unique_ptr<Checkpoint> open_ctranslate2(const fs::path& folder, const Settings& config,
                                             const std::string& name) {
  if (!has(folder, folder_files::ctranslate2_weights)) {
    checkpoint::bad_model("{} lacks {}; fetch it", name, folder_files::ctranslate2_weights);
  }
  auto [shape, tensors] = read_ctranslate2(folder / folder_files::ctranslate2_weights, name);
  Stated stated{.shape = std::move(shape),
                .pieces = read_pieces(folder, name),
                .suppressed = config.find<std::vector<int>>("suppress_ids"),
                .suppressed_first = config.find<std::vector<int>>("suppress_ids_begin")};
  if (auto heads = config.find<std::vector<std::pair<int, int>>>("alignment_heads")) {
    stated.alignment_heads = std::move(*heads);
  }
  return stored_checkpoint(std::move(stated), std::move(tensors));
}

bool is_ctranslate2(const Settings& config) {
  return !config.find<std::string>("model_type") &&
         (config.find<std::vector<int>>("suppress_ids") ||
          config.find<std::vector<int>>("lang_ids"));
}

}  // namespace

bool is_ctranslate2(const fs::path& folder) {
  return is_ctranslate2(Settings(folder / folder_files::config));
}

ModelConfig read_folder_shape(const fs::path& folder, const std::string& name) {
  return read_shape(Settings(folder / folder_files::config), name);
}

bool is_whisper(const fs::path& folder) {
  try {
    if (!is_ctranslate2(folder)) read_folder_shape(folder, base::path_text(folder));
    return true;
  } catch (const Error&) {
    return false;
  }
}

std::vector<fs::path> model_files(const fs::path& folder, const fs::path& weights) {
  std::vector<std::string> names = weight_names(folder, weights);
  names.insert(names.end(), {folder_files::config, vocabulary_name(folder)});
  if (has(folder, folder_files::generation)) names.emplace_back(folder_files::generation);
  std::vector<fs::path> paths;
  for (const std::string& name : names) {
    if (!has(folder, name)) return {};
    paths.push_back(folder / base::text_path(name));
  }
  return paths;
}

std::unique_ptr<Checkpoint> open_folder(const fs::path& folder, const std::string& name,
                                        const fs::path& weights) {
  if (!has(folder, folder_files::config)) {
    checkpoint::bad_model("{} is not a model that Harken reads: there is no {} in {}", name,
                          folder_files::config, base::path_text(folder));
  }
  const Settings config(folder / folder_files::config);
  if (is_ctranslate2(config)) return open_ctranslate2(folder, config, name);
  Stated stated{.shape = read_shape(config, name)};
  read_generation(config, stated);
  if (has(folder, folder_files::generation)) {
    read_generation(Settings(folder / folder_files::generation), stated);
  }

  checkpoint::StoredTensors tensors =
      checkpoint::map_tensors(folder, weight_names(folder, weights), name);
  // The two are one tensor, and a file may keep either name.
  if (const auto output = tensors.find("proj_out.weight"); output != tensors.end()) {
    tensors.try_emplace("decoder.embed_tokens.weight", output->second);
  }

  stated.pieces = read_pieces(folder, name);
  return stored_checkpoint(std::move(stated), std::move(tensors));
}

}  // namespace harken::whisper
