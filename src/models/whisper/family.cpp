// Whisper's names, and which of its readers a path needs.
#include "models/whisper/family.h"

#include "checkpoint/bad_model.h"
#include "checkpoint/folder.h"
#include "checkpoint/foreign.h"
#include "checkpoint/pytorch.h"
#include "models/whisper/files/catalogue.h"
#include "models/whisper/files/converted.h"
#include "models/whisper/files/folder.h"
#include "models/whisper/files/ggml.h"
#include "models/whisper/files/openai.h"
#include "models/whisper/files/synthetic.h"

namespace harken::whisper {
namespace fs = std::filesystem;
namespace {

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

fs::path folder_of(const fs::path& file) {
  return file.has_parent_path() ? file.parent_path() : ".";
}

std::unique_ptr<Checkpoint> open_file(const fs::path& path, const std::string& name) {
  const auto file = std::make_shared<const base::MappedFile>(path);
  if (is_ggml(file->bytes())) return open_ggml(file, name);
  if (is_openai(file->bytes(), name)) return open_openai(path, name);
  if (checkpoint::is_pytorch(file->bytes()))
    return open_folder(folder_of(path), name, path.filename());
  checkpoint::refuse_foreign(file->bytes(), name);
  if (file->bytes().size() > 8 && base::as_text(file->bytes())[8] != '{') {
    checkpoint::bad_model("{} is not a model: it is neither a safetensors nor a ggml file", name);
  }
  const checkpoint::Safetensors contents(file->bytes(), name);
  if (is_converted(contents)) return open_converted(file, contents, name);
  return open_folder(folder_of(path), name, path.filename());
}

// Harken fetches the vocabulary first, so weights without one came from elsewhere.
std::set<std::string> downloaded_weights(const fs::path& snapshot) {
  using namespace folder_files;
  const auto has = [&](const char* name) { return fs::exists(snapshot / name); };
  if (!has(vocabulary) && !has(tokenizer) && !has(token_list) && !has(token_lines)) return {};
  try {
    if (is_ctranslate2(snapshot)) return {ctranslate2_weights};
    if (!has(checkpoint::index_file)) return {checkpoint::weights_file};
    const std::vector<std::string> shards = checkpoint::shard_names(snapshot);
    std::set<std::string> names(shards.begin(), shards.end());
    names.insert({checkpoint::weights_file, checkpoint::index_file});
    return names;
  } catch (const Error&) {
    return {checkpoint::weights_file};  // Its configuration or its index is damaged.
  }
}

class Whisper final : public runtime::Family {
  [[nodiscard]] bool claims(const fs::path& path) const override { return is_whisper(path); }

  [[nodiscard]] std::vector<fs::path> files(const fs::path& path) const override {
    if (is_folder(path)) return model_files(path);
    const base::MappedFile file(path);
    const std::string name = base::path_text(path);
    if (checkpoint::is_pytorch(file.bytes())
            ? is_openai(file.bytes(), name)
            : is_ggml(file.bytes()) || is_converted(checkpoint::Safetensors(file.bytes(), name))) {
      return {path};
    }
    return model_files(folder_of(path), path.filename());
  }

  [[nodiscard]] std::unique_ptr<runtime::StoredModel> open(const fs::path& path,
                                                           const std::string& name) const override {
    return std::make_unique<StoredWhisper>(is_folder(path) ? open_folder(path, name)
                                                           : open_file(path, name));
  }

  [[nodiscard]] std::vector<runtime::NamedModel> catalogue() const override {
    std::vector<runtime::NamedModel> all;
    for (const KnownModel& known : known_models()) {
      all.push_back({std::string(known.name), std::string(known.repository)});
    }
    return all;
  }

  [[nodiscard]] std::string usual_name(std::string typed) const override {
    if (typed.starts_with("whisper-")) typed.erase(0, typed.find('-') + 1);
    return typed == "large" ? "large-v3" : typed == "large-v3-turbo" ? "turbo" : typed;
  }

  [[nodiscard]] std::unique_ptr<runtime::StoredModel> open_synthetic(
      const std::string& name) const override {
    ModelConfig shape = std::ranges::find(known_models(), name, &KnownModel::name)->shape();
    shape.name.insert(0, "synthetic:");
    return std::make_unique<StoredWhisper>(synthetic_checkpoint(std::move(shape)));
  }

  void fetch(hub::Fetcher& fetcher) const override {
    if (is_ctranslate2(fetcher.snapshot())) {
      if (!fetcher.get(folder_files::tokenizer) && !fetcher.get(folder_files::token_lines)) {
        fetcher.require(folder_files::token_list);
      }
      return fetcher.require(folder_files::ctranslate2_weights);
    }
    // Refuses another kind of model before its weights.
    read_folder_shape(fetcher.snapshot(), fetcher.repository());
    fetcher.get(folder_files::generation);
    if (!fetcher.get(folder_files::vocabulary)) fetcher.require(folder_files::tokenizer);
    fetcher.require_weights();
  }

  [[nodiscard]] hub::OwnFiles own_files(const fs::path& snapshot) const override {
    using namespace folder_files;
    return {downloaded_weights(snapshot),
            {config, generation, vocabulary, tokenizer, token_list, token_lines}};
  }
};

}  // namespace

const runtime::Family& family() {
  static const Whisper whisper;
  return whisper;
}

}  // namespace harken::whisper
