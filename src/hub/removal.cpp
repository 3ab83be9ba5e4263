#include "hub/removal.h"

#include <set>
#include <vector>

#include "base/files.h"

namespace harken::hub {
namespace fs = std::filesystem;
namespace {

struct Contents {
  bool has_ours = false;
  std::vector<fs::path> weights;  // Ours.
  std::vector<fs::path> foreign;
};

void sort_snapshot(const fs::path& snapshot, const std::optional<OwnFiles>& own,
                   Contents& contents) {
  contents.has_ours |= own.has_value();
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(snapshot)) {
    const std::string name = base::path_text(entry.path().lexically_relative(snapshot));
    if (own && own->weights.contains(name)) {
      contents.weights.push_back(entry);
    } else if (!own || !own->settings.contains(name)) {
      contents.foreign.push_back(entry);
    }
  }
}

}  // namespace

bool remove_own_files(const fs::path& repository, bool known,
                      const std::function<std::optional<OwnFiles>(const fs::path&)>& own_files) {
  Contents contents{.has_ours = known};
  std::error_code absent;
  for (const auto& snapshot : fs::directory_iterator(repository / "snapshots", absent)) {
    if (snapshot.is_directory()) sort_snapshot(snapshot, own_files(snapshot), contents);
  }
  if (contents.has_ours && contents.foreign.empty()) return fs::remove_all(repository) > 0;

  // Revisions share blobs, and a blob may appear under several names.
  const auto blob_of = [&](const fs::path& file) {
    return fs::read_symlink(file, absent).filename();
  };
  std::set<fs::path> needed;
  for (const fs::path& file : contents.foreign) needed.insert(blob_of(file));
  for (const fs::path& file : contents.weights) {
    const fs::path blob = blob_of(file);
    if (!blob.empty() && !needed.contains(blob)) fs::remove(repository / "blobs" / blob);
    fs::remove(file);
  }
  return !contents.weights.empty();
}

}  // namespace harken::hub
