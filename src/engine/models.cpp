#include "harken/models.h"

#include "model/bad_model.h"
#include "model/catalogue.h"
#include "model/converted.h"
#include "model/converting.h"
#include "model/folder.h"
#include "model/hub.h"
#include "model/hub_cache.h"
#include "model/removal.h"

namespace harken {
namespace fs = std::filesystem;
namespace {

ModelEntry entry_for(const std::string& repository) {
  const auto known = std::ranges::find(known_models(), repository, &KnownModel::repository);
  ModelEntry entry{.name = known == known_models().end() ? repository : std::string(known->name),
                   .repository = repository,
                   .path = CachedRepository(repository).complete_snapshot()};
  if (entry.path.empty()) return entry;
  for (const fs::path& file : model_files(entry.path)) {
    std::error_code error;
    if (const uint64_t size = fs::file_size(file, error); !error) entry.bytes += size;
  }
  return entry;
}

kernels::WeightFormat format_of(Weights weights, kernels::WeightFormat stored) {
  using kernels::WeightFormat;
  switch (weights) {
    case Weights::f32:
      return WeightFormat::f32;
    case Weights::f16:
      return WeightFormat::f16;
    case Weights::int8:
      return WeightFormat::int8;
    case Weights::int4:
      return WeightFormat::int4;
    case Weights::automatic:
      break;
  }
  return std::max(stored, WeightFormat::f16);
}

}  // namespace

std::vector<ModelEntry> list_models() {
  std::vector<ModelEntry> entries;
  for (const KnownModel& known : known_models()) {
    entries.push_back(entry_for(std::string(known.repository)));
  }
  for (const std::string& repository : cached_repositories()) {
    ModelEntry entry = entry_for(repository);
    if (entry.name == repository && !entry.path.empty() && is_whisper(entry.path)) {
      entries.push_back(std::move(entry));
    }
  }
  return entries;
}

ModelEntry pull_model(const std::string& model, const DownloadObserver& on_download) {
  const std::string repository = repository_of(model);
  const CachedRepository cache(repository);
  const fs::path snapshot = cache.complete_snapshot();
  if (snapshot.empty() || cache.drop_damaged(snapshot)) download_model(repository, on_download);
  ModelEntry entry = entry_for(repository);
  open_folder(entry.path, entry.name);
  return entry;
}

void remove_model(const std::string& model) {
  const ModelEntry entry = entry_for(repository_of(model));
  const fs::path folder = CachedRepository(entry.repository).folder();
  try {
    if (!fs::exists(folder)) {
      bad_model("{} is not downloaded; 'harken models' lists what is", entry.name);
    }
    if (!remove_own_files(folder, entry.name != entry.repository)) {
      bad_model(
          "what the cache holds of {} is not a Whisper model in a form that Harken downloads, so "
          "it is left there",
          entry.name);
    }
  } catch (const fs::filesystem_error& error) {
    throw Error(ErrorCode::io,
                fmt::format("cannot remove {}: {}", path_text(folder), error.code().message()));
  }
}

void check_conversion(const std::string& model, const fs::path& output) {
  std::error_code ignored;
  const auto is_output = [&](const fs::path& file) {
    return fs::equivalent(file, output, ignored);
  };
  if (std::ranges::any_of(model_sources(model), is_output) ||
      (output.filename() == folder_files::weights &&
       fs::exists(output.parent_path() / folder_files::config, ignored))) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("{} would replace a model's own weights; choose another name",
                            path_text(output)));
  }
}

void convert_model(const std::string& model, Weights weights, const fs::path& output,
                   const DownloadObserver& on_download) {
  check_conversion(model, output);
  const std::unique_ptr<Checkpoint> checkpoint = open_checkpoint(model, on_download);
  converting(model, [&] {
    write_converted(*checkpoint, format_of(weights, checkpoint->config().stored), output);
  });
}

}  // namespace harken
