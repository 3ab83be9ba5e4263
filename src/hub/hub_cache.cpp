#include "hub/hub_cache.h"

#include <algorithm>

#include "base/digest.h"
#include "base/files.h"
#include "base/host.h"
#include "base/text.h"
#include "harken/error.h"

namespace harken::hub {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view folder_prefix = "models--";

fs::path user_home() {
  for (const char* name : {"HOME", "USERPROFILE"}) {
    if (const std::string value = base::environment(name); !value.empty())
      return base::text_path(value);
  }
  throw Error(ErrorCode::io, "there is no home folder to keep models in; set HF_HOME");
}

// Empty when the variable is unset.
fs::path path_variable(const char* name) {
  const std::string value(base::without_margins(base::environment(name)));
  return value.starts_with("~/") ? user_home() / base::text_path(value.substr(2))
                                 : base::text_path(value);
}

bool is_id_part(std::string_view part) {
  constexpr size_t longest = 96;
  const auto word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return !part.empty() && part.size() <= longest && word(part.front()) && word(part.back()) &&
         std::ranges::all_of(part, [&](char c) { return word(c) || c == '-' || c == '.'; }) &&
         part.find("--") == std::string_view::npos && part.find("..") == std::string_view::npos;
}

std::vector<fs::path> sorted_entries(const fs::path& folder) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    paths.push_back(entry->path());
  }
  std::ranges::sort(paths);
  return paths;
}

}  // namespace

fs::path hub_home() {
  if (fs::path home = path_variable("HF_HOME"); !home.empty()) return home;
  const fs::path caches = path_variable("XDG_CACHE_HOME");
  return (caches.empty() ? user_home() / ".cache" : caches) / "huggingface";
}

fs::path hub_cache() {
  for (const char* name : {"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}) {
    if (fs::path cache = path_variable(name); !cache.empty()) return cache;
  }
  return hub_home() / "hub";
}

bool is_id(std::string_view text) {
  const size_t slash = text.find('/');
  return slash != std::string_view::npos && is_id_part(text.substr(0, slash)) &&
         is_id_part(text.substr(slash + 1));
}

std::vector<std::string> cached_repositories() {
  std::vector<std::string> ids;
  for (const fs::path& path : sorted_entries(hub_cache())) {
    std::string id = base::path_text(path.filename());
    if (!id.starts_with(folder_prefix)) continue;
    id.erase(0, folder_prefix.size());
    if (const size_t at = id.find("--"); at != std::string::npos) id.replace(at, 2, "/");
    if (is_id(id)) ids.push_back(id);
  }
  return ids;
}

CachedRepository::CachedRepository(const std::string& repository) {
  std::string name = std::string(folder_prefix) + repository;
  folder_ = hub_cache() / name.replace(name.find('/'), 1, "--");
}

fs::path CachedRepository::blob(const std::string& hash) const { return folder_ / "blobs" / hash; }

fs::path CachedRepository::lock(const std::string& hash) const {
  return folder_.parent_path() / ".locks" / folder_.filename() / (hash + ".lock");
}

fs::path CachedRepository::snapshot(const std::string& commit) const {
  return folder_ / "snapshots" / commit;
}

fs::path CachedRepository::complete_snapshot(
    const std::function<bool(const fs::path&)>& is_complete) const {
  const fs::path reference = folder_ / "refs" / "main";
  if (std::error_code ignored; fs::is_regular_file(reference, ignored)) {
    const std::string commit(
        base::without_margins(base::as_text(base::MappedFile(reference).bytes())));
    if (base::is_digest(commit) && is_complete(snapshot(commit))) return snapshot(commit);
  }
  for (const fs::path& other : sorted_entries(folder_ / "snapshots")) {
    if (is_complete(other)) return other;
  }
  return {};
}

void CachedRepository::link(const std::string& hash, const fs::path& file) const {
  base::make_folders(file.parent_path());
  std::error_code error;
  fs::remove(file, error);  // A link whose blob is gone.
  fs::create_symlink(blob(hash).lexically_relative(file.parent_path()), file, error);
  if (!error) return;
  // Windows and some file systems have no links, and the blob's name would be lost with the move.
  base::make_folders(hash_note(file).parent_path());
  base::write_atomically(hash_note(file), hash);
  base::replace_file(blob(hash), file);
}

fs::path CachedRepository::hash_note(const fs::path& file) const {
  return folder_ / ".harken-hashes-1" / file.parent_path().filename() / file.filename();
}

std::string CachedRepository::hash_of(const fs::path& file) const {
  std::error_code ignored;
  if (!fs::is_regular_file(hash_note(file), ignored)) {
    return base::path_text(fs::read_symlink(file, ignored).filename());
  }
  return std::string(base::as_text(base::MappedFile(hash_note(file)).bytes()));
}

void CachedRepository::set_main(const std::string& commit) const {
  base::make_folders(folder_ / "refs");
  base::write_atomically(folder_ / "refs" / "main", commit);
}

bool CachedRepository::drop_damaged(const std::vector<fs::path>& files) const {
  bool dropped = false;
  for (const fs::path& file : files) {
    std::error_code ignored;
    const std::string hash = hash_of(file);
    if (!base::is_digest(hash) || base::has_digest(file, hash)) continue;
    fs::remove(blob(hash), ignored);
    fs::remove(file, ignored);
    dropped = true;
  }
  return dropped;
}

}  // namespace harken::hub
