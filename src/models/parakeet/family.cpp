#include "models/parakeet/family.h"

#include "checkpoint/folder.h"

namespace harken::parakeet {
namespace fs = std::filesystem;
namespace {

class Parakeet final : public runtime::Family {
  [[nodiscard]] bool claims(const fs::path& path) const override { return is_parakeet(path); }

  [[nodiscard]] std::vector<fs::path> files(const fs::path& path) const override {
    return model_files(path);
  }

  [[nodiscard]] std::unique_ptr<runtime::StoredModel> open(const fs::path& path,
                                                           const std::string& name) const override {
    return std::make_unique<StoredParakeet>(open_checkpoint(path, name));
  }

  [[nodiscard]] std::vector<runtime::NamedModel> catalogue() const override {
    return {{"parakeet", "nvidia/parakeet-tdt-0.6b-v3"}};
  }

  [[nodiscard]] std::string usual_name(std::string typed) const override {
    return typed == "parakeet-tdt-0.6b-v3" || typed == "parakeet-v3" ? "parakeet" : typed;
  }

  [[nodiscard]] std::unique_ptr<runtime::StoredModel> open_synthetic(
      const std::string& name) const override {
    return std::make_unique<StoredParakeet>(synthetic_checkpoint("synthetic:" + name));
  }

  void fetch(hub::Fetcher& fetcher) const override {
    read_config(fetcher.snapshot(),
                fetcher.repository());  // Refuses a CTC model before its weights.
    fetcher.require(tokenizer_file);
    fetcher.require_weights();
  }

  [[nodiscard]] hub::OwnFiles own_files(const fs::path& snapshot) const override {
    hub::OwnFiles own{.settings = {hub::config_file, tokenizer_file}};
    // Harken fetches the tokenizer first, so weights without one came from elsewhere.
    if (!checkpoint::has(snapshot, tokenizer_file)) return own;
    own.weights = {checkpoint::weights_file, checkpoint::index_file};
    for (const std::string& name : checkpoint::weight_files(snapshot)) own.weights.insert(name);
    return own;
  }
};

}  // namespace

const runtime::Family& family() {
  static const Parakeet parakeet;
  return parakeet;
}

}  // namespace harken::parakeet
