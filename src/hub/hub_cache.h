// The Hugging Face cache, in its own layout, so that Harken and other tools share downloads:
//   models--OWNER--NAME/blobs/HASH, snapshots/COMMIT/FILE (a link to a blob) and refs/main.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace harken::hub {

std::filesystem::path hub_home();
std::filesystem::path hub_cache();

// Whether it has the form "OWNER/NAME".
bool is_id(std::string_view text);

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
  [[nodiscard]] std::filesystem::path complete_snapshot(
      const std::function<bool(const std::filesystem::path&)>& is_complete) const;
  // Makes a blob appear as `file` of a snapshot.
  void link(const std::string& hash, const std::filesystem::path& file) const;
  void set_main(const std::string& commit) const;
  // Deletes those files of a snapshot whose bytes no longer have the hash that names their blob,
  // and says whether there were any.
  [[nodiscard]] bool drop_damaged(const std::vector<std::filesystem::path>& files) const;

 private:
  [[nodiscard]] std::filesystem::path hash_note(const std::filesystem::path& file) const;
  [[nodiscard]] std::string hash_of(const std::filesystem::path& file) const;

  std::filesystem::path folder_;
};

}  // namespace harken::hub
