#include "harken/models.h"

#include "base/files.h"
#include "base/text.h"
#include "checkpoint/bad_model.h"
#include "engine/conversions.h"
#include "engine/families.h"
#include "engine/voices.h"
#include "hub/hub_cache.h"
#include "runtime/placement.h"

namespace harken {
namespace fs = std::filesystem;
namespace {

ModelEntry entry_for(const std::string& repository) {
  const std::vector<runtime::NamedModel> all = engine::catalogue();
  const auto known = std::ranges::find(all, repository, &runtime::NamedModel::repository);
  ModelEntry entry{.name = known == all.end() ? repository : known->name,
                   .repository = repository,
                   .path = engine::cached_snapshot(repository)};
  if (entry.path.empty()) return entry;
  for (const fs::path& file : engine::family_for(entry.path).files(entry.path)) {
    std::error_code error;
    if (const uint64_t size = fs::file_size(file, error); !error) entry.bytes += size;
  }
  return entry;
}

}  // namespace

std::vector<ModelEntry> list_models() {
  std::vector<ModelEntry> entries;
  for (const runtime::NamedModel& known : engine::catalogue()) {
    entries.push_back(entry_for(known.repository));
  }
  if (ModelEntry voices = engine::voices_entry(); !voices.path.empty())
    entries.push_back(std::move(voices));
  for (const std::string& repository : hub::cached_repositories()) {
    ModelEntry entry = entry_for(repository);
    if (entry.name == repository && !entry.path.empty() &&
        engine::claimant(entry.path) != nullptr) {
      entries.push_back(std::move(entry));
    }
  }
  return entries;
}

ModelEntry pull_model(const std::string& model, const DownloadObserver& on_download) {
  if (base::folded(model) == engine::voices_name) {
    engine::pull_voices(on_download);
    return engine::voices_entry();
  }
  const auto [first, second] = engine::split_pair(model);
  if (!second.empty()) pull_model(second, on_download);
  const std::string repository = engine::hub_model(first).repository;
  const fs::path snapshot = engine::cached_snapshot(repository);
  if (snapshot.empty() || hub::CachedRepository(repository)
                              .drop_damaged(engine::family_for(snapshot).files(snapshot))) {
    engine::download(repository, on_download);
  }
  ModelEntry entry = entry_for(repository);
  static_cast<void>(engine::family_for(entry.path).open(entry.path, entry.name));
  return entry;
}

void remove_model(const std::string& model) {
  if (base::folded(model) == engine::voices_name) return engine::remove_voices();
  const ModelEntry entry = entry_for(engine::hub_model(model).repository);
  const fs::path folder = hub::CachedRepository(entry.repository).folder();
  const bool known = entry.name != entry.repository;
  const auto own_files = [&](const fs::path& snapshot) -> std::optional<hub::OwnFiles> {
    if (!known && engine::claimant(snapshot) == nullptr) return std::nullopt;
    return engine::family_for(snapshot).own_files(snapshot);
  };
  try {
    fs::remove_all(engine::conversions_of(entry.repository));
    if (!fs::exists(folder)) {
      checkpoint::bad_model("{} is not downloaded; 'harken models' lists what is", entry.name);
    }
    if (!hub::remove_own_files(folder, known, own_files)) {
      checkpoint::bad_model(
          "what the cache holds of {} is not a model in a form that Harken downloads, so "
          "it is left there",
          entry.name);
    }
  } catch (const fs::filesystem_error& error) {
    throw Error(ErrorCode::io, fmt::format("cannot remove {}: {}", base::path_text(folder),
                                           error.code().message()));
  }
}

void check_conversion(const std::string& model, const fs::path& output) {
  std::error_code ignored;
  const auto is_output = [&](const fs::path& file) {
    return fs::equivalent(file, output, ignored);
  };
  if (std::ranges::any_of(model_sources(model), is_output) ||
      (output.filename() == "model.safetensors" &&
       fs::exists(output.parent_path() / hub::config_file, ignored))) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("{} would replace a model's own weights; choose another name",
                            base::path_text(output)));
  }
}

void convert_model(const std::string& model, Weights weights, const fs::path& output,
                   const DownloadObserver& on_download) {
  if (weights == Weights::fp8) {
    throw Error(ErrorCode::invalid_argument,
                "fp8 weights are made on the device and cannot be stored; convert to f16");
  }
  check_conversion(model, output);
  const std::unique_ptr<runtime::StoredModel> stored = engine::open_model(model, on_download);
  const kernels::WeightFormat usual = std::max(stored->format(), kernels::WeightFormat::f16);
  stored->convert(runtime::format_of(weights).value_or(usual), output);
}

}  // namespace harken
