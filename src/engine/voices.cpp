#include "engine/voices.h"

#include <climits>

#include "audio/block.h"
#include "base/host.h"
#include "base/text.h"
#include "checkpoint/bad_model.h"
#include "hub/hub_cache.h"
#include "runtime/placement.h"

namespace harken::engine {
namespace fs = std::filesystem;
namespace {

constexpr size_t least_share = size_t{40} << 20;  // Bytes for their work, however tight the budget.
constexpr std::array pinned{speakers::segmentation_file, speakers::embedding_file};

bool is_cached(const hub::PinnedFile& file) {
  std::error_code ignored;
  return fs::is_regular_file(hub::cached_path(file), ignored);
}

// How a user names a file in place of its download.
struct Naming {
  const std::string& typed;
  const char* variable;
  const char* flag;
};

fs::path find_file(const hub::PinnedFile& file, const Naming& naming,
                   const DownloadObserver& on_download, bool may_download) {
  const std::string typed =
      naming.typed.empty() ? std::string(base::without_margins(base::environment(naming.variable)))
                           : naming.typed;
  if (std::error_code ignored; !typed.empty()) {
    fs::path path = base::text_path(typed);
    if (fs::is_directory(path, ignored)) path /= file.name;
    if (!fs::is_regular_file(path, ignored))
      checkpoint::bad_model("there is no file '{}' for {}", base::path_text(path), naming.flag);
    return path;
  }
  if (!may_download && !is_cached(file)) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("the networks that label speakers by voice are not downloaded; run "
                            "'harken models pull {}' on the server",
                            voices_name));
  }
  try {
    return hub::download_pinned(file, on_download);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::network) throw;
    throw Error(error.code(), fmt::format("{}; or give a copy of {} to {}", error.what(), file.name,
                                          naming.flag));
  }
}

kernels::WeightFormat format_for(const kernels::DeviceInfo& device, Weights weights) {
  if (weights == Weights::f32) return kernels::WeightFormat::f32;
  const bool integers = device.kind == kernels::DeviceKind::cpu && weights != Weights::f16;
  return integers ? kernels::WeightFormat::int8 : kernels::WeightFormat::f16;
}

}  // namespace

ModelEntry voices_entry() {
  ModelEntry entry{.name = voices_name,
                   .repository = std::string(speakers::embedding_file.repository)};
  if (!std::ranges::all_of(pinned, is_cached)) return entry;
  entry.path = hub::cached_path(speakers::embedding_file);
  for (const hub::PinnedFile& file : pinned) entry.bytes += file.size;
  return entry;
}

void pull_voices(const DownloadObserver& on_download) {
  for (const hub::PinnedFile& file : pinned) hub::download_pinned(file, on_download);
}

void remove_voices() {
  if (std::ranges::none_of(pinned, is_cached))
    checkpoint::bad_model("{} is not downloaded; 'harken models' lists what is", voices_name);
  for (const hub::PinnedFile& file : pinned) {
    const hub::CachedRepository cache{std::string(file.repository)};
    for (const fs::path& path : {hub::cached_path(file), cache.blob(std::string(file.sha256))}) {
      if (std::error_code error; !fs::remove(path, error) && error) {
        throw Error(ErrorCode::io,
                    fmt::format("cannot remove {}: {}", base::path_text(path), error.message()));
      }
    }
  }
}

Voices::Voices(std::vector<kernels::Device> devices, EngineOptions options,
               runtime::Profile& profile)
    : devices_(std::move(devices)), options_(std::move(options)), profile_(profile) {}

std::future<void> Voices::preload() {
  const DownloadObserver on_download = std::exchange(options_.on_download, nullptr);
  if (options_.only_for ? !options_.only_for->wants_voices() : options_.speaker_model.empty())
    return {};
  const speakers::Files files = find_files(on_download, true);
  if (options_.max_memory == 0 && options_.batch == 0)
    return std::async(std::launch::async, [this, files] { load(files); });
  load(files);
  return {};
}

void Voices::load(const std::atomic<bool>* cancel) {
  std::unique_lock lock(loading_, std::defer_lock);
  while (!lock.try_lock_for(std::chrono::milliseconds(20))) audio::throw_if_stopped(cancel);
  if (!schedulers_.empty()) return;
  const auto on_download = [&](const Download& download) {
    return (cancel == nullptr || !*cancel) &&
           (!options_.on_later_download || options_.on_later_download(download));
  };
  load(find_files(on_download, !options_.loads_both));
}

speakers::Files Voices::find_files(const DownloadObserver& on_download, bool may_download) const {
  return {
      find_file(speakers::segmentation_file,
                {options_.segmentation_model, "HARKEN_SEGMENTATION_MODEL", "--segmentation-model"},
                on_download, may_download),
      find_file(speakers::embedding_file,
                {options_.speaker_model, "HARKEN_SPEAKER_MODEL", "--speaker-model"}, on_download,
                may_download)};
}

void Voices::load(const speakers::Files& files) {
  std::vector<std::unique_ptr<runtime::Scheduler>> loaded;
  for (const kernels::Device& device : devices_) {
    // The recogniser may be still to come, and gets most of the memory.
    const auto spare = [&, budget = runtime::memory_budget(device.info(), options_)] {
      const size_t unused = budget - std::min(budget, device.allocated_bytes());
      return std::min(unused, std::max(budget / 8, least_share));
    };
    loaded.push_back(std::make_unique<runtime::Scheduler>(
        speakers::load(files, device,
                       {.format = format_for(device.info(), options_.weights),
                        .spare_bytes = spare,
                        .profile = options_.profile ? &profile_ : nullptr}),
        false));
  }
  schedulers_ = std::move(loaded);
}

int Voices::batch(runtime::VoiceTask task) const {
  return static_cast<const speakers::VoiceModel&>(schedulers_.front()->model()).batch(task);
}

std::vector<runtime::Ticket> Voices::submit(
    const std::vector<std::shared_ptr<runtime::Work>>& work) {
  const auto load = [](const auto& scheduler) {
    return scheduler->failure() ? INT_MAX : scheduler->unfinished();
  };
  return (*std::ranges::min_element(schedulers_, {}, load))->submit(work);
}

}  // namespace harken::engine
