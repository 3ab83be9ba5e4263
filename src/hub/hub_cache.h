// The Hugging Face cache, in its own layout, so that Harken and other tools share downloads:
//   models--OWNER--NAME/blobs/HASH, snapshots/COMMIT/FILE (a link to a blob) and refs/main.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace harken {

std::filesystem::path hub_home();
std::filesystem::path hub_cache();

// "OWNER/NAME" for a known name or an id. Throws ErrorCode::bad_model for anything else.
std::string repository_of(const std::string& model);

// The ids of all that the cache holds, in order.
std::vector<std::string> cached_repositories();

class CachedRepository {
 public:
  explicit CachedRepository(const std::string& repository);

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] std::filesystem::path blob(const std::string& hash) const;
  [[nodiscard]] std::filesystem::path lock(const std::string& hash) const;
  [[nodiscard]] std::filesystem::path snapshot(const std::string& commit) const;

  // One with all the files of a model, the main branch's if it can be; empty when there is none.
  [[nodiscard]] std::filesystem::path complete_snapshot() const;
  // Makes a blob appear as `file` of a snapshot.
  void link(const std::string& hash, const std::filesystem::path& file) const;
  void set_main(const std::string& commit) const;
  // Deletes the files of `snapshot` whose bytes no longer have the hash that names their blob, and
  // says whether there were any.
  [[nodiscard]] bool drop_damaged(const std::filesystem::path& snapshot) const;

 private:
  [[nodiscard]] std::filesystem::path hash_note(const std::filesystem::path& file) const;
  [[nodiscard]] std::string hash_of(const std::filesystem::path& file) const;

  std::filesystem::path folder_;
};

}  // namespace harken
