#include "model/checkpoint.h"

#include "harken/models.h"
#include "harken/typed.h"
#include "model/bad_model.h"
#include "model/catalogue.h"
#include "model/converted.h"
#include "model/folder.h"
#include "model/foreign.h"
#include "model/ggml.h"
#include "model/hub.h"
#include "model/hub_cache.h"
#include "model/synthetic.h"

namespace harken {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view synthetic_prefix = "synthetic:";

std::unique_ptr<Checkpoint> open_synthetic(std::string_view name) {
  const KnownModel* known = find_known_model(name);
  if (known == nullptr) {
    bad_model("unknown model '{}' after 'synthetic:'; choose from {}", name, known_model_names());
  }
  ModelConfig shape = known->shape();
  shape.name.insert(0, synthetic_prefix);
  return synthetic_checkpoint(std::move(shape));
}

std::unique_ptr<Checkpoint> open_file(const fs::path& path, const std::string& name) {
  const auto file = std::make_shared<const MappedFile>(path);
  if (is_ggml(file->bytes())) return open_ggml(file, name);
  refuse_foreign(file->bytes(), name);
  if (file->bytes().size() > 8 && as_text(file->bytes())[8] != '{') {
    bad_model("{} is not a model: it is neither a safetensors nor a ggml file", name);
  }
  const Safetensors contents(file->bytes(), name);
  if (is_converted(contents)) return open_converted(file, contents, name);
  return open_folder(path.has_parent_path() ? path.parent_path() : ".", name, path.filename());
}

std::unique_ptr<Checkpoint> open_from_hub(const std::string& model,
                                          const DownloadObserver& on_download) {
  const std::string repository = repository_of(model);
  const KnownModel* known = find_known_model(model);
  const std::string name(known != nullptr ? known->name : repository);
  const fs::path cached = CachedRepository(repository).complete_snapshot();
  if (cached.empty()) return open_folder(download_model(repository, on_download), name);
  try {
    return open_folder(cached, name);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::bad_model) throw;
    bad_model("{}; 'harken models pull {}' repairs a damaged download", error.what(), name);
  }
}

// Empty where the model is no file or folder.
fs::path local_path(const std::string& model) {
  std::error_code ignored;
  fs::path path = text_path(model);
  if (!fs::exists(path, ignored)) path = text_path(without_margins(model));
  // A folder of recordings called "small" does not hide the model of that name.
  const bool known = find_known_model(model) != nullptr;
  return fs::exists(known ? path / folder_files::config : path, ignored) ? path : fs::path();
}

std::vector<fs::path> sources_of_file(const fs::path& path) {
  const MappedFile file(path);
  if (is_ggml(file.bytes()) || is_converted(Safetensors(file.bytes(), path_text(path)))) {
    return {path};
  }
  return model_files(path.has_parent_path() ? path.parent_path() : ".", path.filename());
}

}  // namespace

std::vector<fs::path> model_sources(const std::string& model) {
  if (folded(model).starts_with(synthetic_prefix)) return {};
  try {
    fs::path path = local_path(model);
    if (path.empty()) path = CachedRepository(repository_of(model)).complete_snapshot();
    if (path.empty()) return {};
    std::error_code ignored;
    return fs::is_directory(path, ignored) ? model_files(path) : sources_of_file(path);
  } catch (const Error&) {
    return {};  // Opening it says why.
  }
}

std::unique_ptr<Checkpoint> open_checkpoint(const std::string& model,
                                            const DownloadObserver& on_download) {
  if (const std::string text = folded(model); text.starts_with(synthetic_prefix)) {
    return open_synthetic(text.substr(synthetic_prefix.size()));
  }
  const fs::path path = local_path(model);
  if (path.empty()) return open_from_hub(model, on_download);
  std::error_code ignored;
  const std::string name = path_text(path);
  return fs::is_directory(path, ignored) ? open_folder(path, name) : open_file(path, name);
}

}  // namespace harken
