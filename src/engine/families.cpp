#include "engine/families.h"

#include "base/files.h"
#include "base/text.h"
#include "checkpoint/bad_model.h"
#include "engine/conversions.h"
#include "harken/models.h"
#include "hub/hub_cache.h"
#include "models/parakeet/family.h"
#include "models/whisper/family.h"

namespace harken::engine {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view synthetic_prefix = "synthetic:";

std::vector<const runtime::Family*>& families() {
  static std::vector<const runtime::Family*> all{&whisper::family(), &parakeet::family()};
  return all;
}

struct Known {
  const runtime::Family* family = nullptr;
  runtime::NamedModel model;
};

// By name or alias, in any letter case.
Known find_known(std::string_view typed) {
  for (const runtime::Family* family : families()) {
    const std::string name = family->usual_name(base::folded(typed));
    for (const runtime::NamedModel& model : family->catalogue()) {
      if (model.name == name) return {family, model};
    }
  }
  return {};
}

std::string known_names() {
  std::string names;
  for (const runtime::NamedModel& model : catalogue())
    names += (names.empty() ? "" : ", ") + model.name;
  return names;
}

// Empty where the model is no file or folder.
fs::path local_path(const std::string& model) {
  std::error_code ignored;
  fs::path path = base::text_path(model);
  if (!fs::exists(path, ignored)) path = base::text_path(base::without_margins(model));
  // A folder of recordings called "small" does not hide the model of that name.
  const bool known = find_known(model).family != nullptr;
  return fs::exists(known ? path / hub::config_file : path, ignored) ? path : fs::path();
}

std::unique_ptr<runtime::StoredModel> open_synthetic(const std::string& name) {
  const auto [family, model] = find_known(name);
  if (auto stored = family != nullptr ? family->open_synthetic(model.name) : nullptr) return stored;
  checkpoint::bad_model("unknown model '{}' after 'synthetic:'; choose from {}", name,
                        known_names());
}

std::unique_ptr<runtime::StoredModel> open_from_hub(const std::string& model,
                                                    const DownloadObserver& on_download) {
  const auto [name, repository] = hub_model(model);
  const fs::path cached = cached_snapshot(repository);
  const fs::path path = cached.empty() ? download(repository, on_download) : cached;
  try {
    const runtime::Family& family = family_for(path);
    return with_kept_conversion(family.open(path, name), family, repository, path);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::bad_model || cached.empty()) throw;
    checkpoint::bad_model("{}; 'harken models pull {}' repairs a damaged download", error.what(),
                          name);
  }
}

}  // namespace

void add_family(const runtime::Family& family) { families().push_back(&family); }

const runtime::Family* claimant(const fs::path& path) {
  const auto found = std::ranges::find_if(
      families(), [&](const runtime::Family* one) { return one->claims(path); });
  return found != families().end() ? *found : nullptr;
}

const runtime::Family& family_for(const fs::path& path) {
  const runtime::Family* found = claimant(path);
  return found != nullptr ? *found : whisper::family();
}

std::vector<runtime::NamedModel> catalogue() {
  std::vector<runtime::NamedModel> all;
  for (const runtime::Family* family : families())
    std::ranges::move(family->catalogue(), std::back_inserter(all));
  return all;
}

runtime::NamedModel hub_model(const std::string& typed) {
  if (const Known known = find_known(typed); known.family != nullptr) return known.model;
  std::string_view id = base::without_margins(typed);
  constexpr std::string_view page = "https://huggingface.co/";
  if (id.starts_with(page)) id.remove_prefix(page.size());
  const std::string lower = base::folded(id);
  for (const runtime::NamedModel& known : catalogue()) {
    if (known.repository == lower) return {lower, lower};
  }
  const bool names_file =
      lower.ends_with(".bin") || lower.ends_with(".safetensors") || lower.ends_with(".pt");
  if (hub::is_id(id) && !names_file) return {std::string(id), std::string(id)};
  if (names_file || id.find_first_of("/\\") != std::string_view::npos) {
    checkpoint::bad_model("there is no model file or folder '{}'", id);
  }
  if (!split_pair(typed).second.empty())
    checkpoint::bad_model("'{}' names a pair of models; give one of them here", id);
  checkpoint::bad_model("unknown model '{}'; give a file, a folder, a Hugging Face id or one of {}",
                        id, known_names());
}

fs::path cached_snapshot(const std::string& repository) {
  return hub::CachedRepository(repository).complete_snapshot([](const fs::path& snapshot) {
    try {
      return !family_for(snapshot).files(snapshot).empty();
    } catch (const Error&) {
      return false;  // Its list of files is damaged.
    }
  });
}

fs::path download(const std::string& repository, const DownloadObserver& on_download) {
  return hub::download_model(repository, on_download, [](hub::Fetcher& fetcher) {
    family_for(fetcher.snapshot()).fetch(fetcher);
  });
}

std::unique_ptr<runtime::StoredModel> open_model(const std::string& model,
                                                 const DownloadObserver& on_download) {
  if (const std::string text = base::folded(model); text.starts_with(synthetic_prefix)) {
    return open_synthetic(text.substr(synthetic_prefix.size()));
  }
  const fs::path path = local_path(model);
  return path.empty() ? open_from_hub(model, on_download)
                      : family_for(path).open(path, base::path_text(path));
}

void check_name(const std::string& model) {
  if (!base::folded(model).starts_with(synthetic_prefix) && local_path(model).empty())
    hub_model(model);
}

std::pair<std::string, std::string> split_pair(const std::string& typed) {
  const size_t plus = typed.find('+');
  if (plus == std::string::npos || plus == 0 || base::without_margins(typed).ends_with('+') ||
      !local_path(typed).empty())
    return {typed, ""};
  std::string first(base::without_margins(typed.substr(0, plus)));
  // A mistyped path is reported whole.
  if (first.find_first_of("/\\") != std::string::npos && !hub::is_id(first) &&
      local_path(first).empty())
    return {typed, ""};
  return {std::move(first), std::string(base::without_margins(typed.substr(plus + 1)))};
}

}  // namespace harken::engine

std::vector<std::filesystem::path> harken::model_sources(const std::string& model) {
  using namespace engine;
  // The second of a pair may arrive at any time, and that must not make it another model.
  if (const auto [first, second] = split_pair(model); !second.empty()) return {};
  if (base::folded(model).starts_with(synthetic_prefix)) return {};
  try {
    fs::path path = local_path(model);
    if (path.empty()) path = cached_snapshot(hub_model(model).repository);
    return path.empty() ? std::vector<fs::path>() : family_for(path).files(path);
  } catch (const Error&) {
    return {};  // Opening it says why.
  }
}
