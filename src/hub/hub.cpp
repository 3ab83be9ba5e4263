#include "hub/hub.h"

#include "base/digest.h"
#include "checkpoint/bad_model.h"
#include "checkpoint/folder.h"
#include "hub/hub_cache.h"
#include "hub/hub_client.h"

namespace harken::hub {
namespace fs = std::filesystem;
namespace {

class Downloader final : public Fetcher {
 public:
  Downloader(const std::string& repository, const DownloadObserver& on_download,
             Host host = Host::hugging_face)
      : repository_(repository),
        on_download_(on_download),
        cache_(repository),
        client_(repository, [this] { report(); }, host) {}

  fs::path run(const std::function<void(Fetcher&)>& fetch_rest) {
    if (!get(config_file)) {
      checkpoint::bad_model("the hub has no model {} with a {} (HTTP 404); check the id",
                            repository_, config_file);
    }
    fetch_rest(*this);
    cache_.set_main(revision_);
    return snapshot();
  }

  void bring(const RemoteFile& file) {
    progress_ = {.file = file.name};
    const fs::path target = cache_.snapshot(file.commit) / file.name;
    const fs::path blob = cache_.blob(file.hash);
    partial_ = fs::path(blob) += ".incomplete";

    base::make_folders(blob.parent_path());
    base::make_folders(cache_.lock(file.hash).parent_path());
    base::File lock(cache_.lock(file.hash), base::File::Mode::update);
    while (!lock.try_lock()) {
      progress_.total = file.size;
      client_.pause(std::chrono::milliseconds(50));
    }
    std::error_code absent;
    if (fs::file_size(target, absent) == file.size && !absent) return;
    if (!fs::exists(blob, absent) || !base::has_digest(blob, file.hash)) {
      progress_.total = file.size;
      fetch_verified(file);
      base::replace_file(partial_, blob);
    }
    cache_.link(file.hash, target);
  }

 private:
  [[nodiscard]] const std::string& repository() const override { return repository_; }
  [[nodiscard]] fs::path snapshot() const override { return cache_.snapshot(revision_); }

  bool get(const std::string& name) override {
    progress_ = {.file = name};
    std::optional<RemoteFile> file = client_.find(revision_, name);
    if (!file) return false;
    if (!base::is_digest(revision_))
      revision_ = file->commit;  // The rest come from the same commit.
    file->commit = revision_;
    bring(*file);
    return true;
  }

  void fetch_verified(const RemoteFile& file) {
    base::File partial(partial_, base::File::Mode::update);
    if (partial.size() > file.size) partial.resize(0);
    check_space(file.size - partial.size());
    for (bool resumed = partial.size() > 0;; resumed = false) {
      client_.fetch(file, partial);
      report();
      if (base::has_digest(partial_, file.hash)) break;
      partial.resize(0);
      if (!resumed) {  // Otherwise the fault may lie in what an earlier run left.
        throw Error(ErrorCode::network,
                    fmt::format("{} of {} arrived damaged (wrong checksum); try again, or check "
                                "the proxy and {}",
                                file.name, repository_, client_.endpoint_variable()));
      }
    }
    partial.sync();
  }

  void check_space(uint64_t needed) const {
    std::error_code error;
    const fs::space_info space = fs::space(partial_, error);
    // Some file systems report no size at all.
    if (error || space.capacity == 0 || space.available >= needed) return;
    throw Error(
        ErrorCode::io,
        fmt::format("{} needs {} MB more in {}; free some space, or set HF_HOME", repository_,
                    (needed - space.available) / 1000000 + 1, base::path_text(hub_cache())));
  }

  // Progress is the partial file's size, whichever process is writing it.
  void report() {
    if (!on_download_) return;
    std::error_code absent;
    const uint64_t size = fs::file_size(partial_, absent);
    if (!absent) progress_.done = std::min(size, progress_.total);
    if (!on_download_(progress_)) throw Error(ErrorCode::cancelled, "the download was cancelled");
  }

  const std::string& repository_;
  const DownloadObserver& on_download_;
  CachedRepository cache_;
  HubClient client_;
  std::string revision_ = "main";
  fs::path partial_;
  Download progress_;
};

void refuse_if_offline(const std::string& repository) {
  if (hub_switch("HF_HUB_OFFLINE") || hub_switch("TRANSFORMERS_OFFLINE")) {
    throw Error(ErrorCode::network, fmt::format("{} is not in {} and HF_HUB_OFFLINE or "
                                                "TRANSFORMERS_OFFLINE is set; unset it to download",
                                                repository, base::path_text(hub_cache())));
  }
}

}  // namespace

void Fetcher::require(const std::string& name) {
  if (!get(name)) checkpoint::bad_model("{} lacks {} on the hub (HTTP 404)", repository(), name);
}

void Fetcher::require_weights() {
  if (get(checkpoint::weights_file)) return;
  if (!get(checkpoint::index_file)) {
    if (get(checkpoint::pytorch_file)) return;
    checkpoint::bad_model(
        "{} has no safetensors weights; load it with transformers and save it again", repository());
  }
  for (const std::string& shard : checkpoint::shard_names(snapshot())) require(shard);
}

fs::path download_model(const std::string& repository, const DownloadObserver& on_download,
                        const std::function<void(Fetcher&)>& fetch_rest) {
  refuse_if_offline(repository);
  return Downloader(repository, on_download).run(fetch_rest);
}

fs::path cached_path(const PinnedFile& file) {
  return CachedRepository(std::string(file.repository)).snapshot(std::string(file.revision)) /
         file.name;
}

fs::path download_pinned(const PinnedFile& file, const DownloadObserver& on_download) {
  fs::path path = cached_path(file);
  std::error_code ignored;
  if (fs::is_regular_file(path, ignored) && base::has_digest(path, file.sha256)) return path;
  const std::string repository(file.repository);
  refuse_if_offline(repository);
  fs::remove(path, ignored);
  Downloader(repository, on_download, file.host)
      .bring({std::string(file.name), std::string(file.revision), std::string(file.sha256),
              file.size});
  return path;
}

}  // namespace harken::hub
