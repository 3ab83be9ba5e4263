#include "model/removal.h"

#include <algorithm>
#include <set>
#include <vector>

#include "harken/error.h"
#include "harken/files.h"
#include "model/folder.h"

namespace harken {
namespace fs = std::filesystem;
namespace {

using Names = std::set<std::string>;

struct Contents {
  bool has_whisper = false;
  std::vector<fs::path> weights;   // Ours.
  std::vector<fs::path> settings;  // Ours, and all that go with any weights.
  std::vector<fs::path> foreign;
};

// Harken fetches the vocabulary first, so weights without one came from elsewhere.
Names weight_names(const fs::path& snapshot) {
  using namespace folder_files;
  const auto has = [&](const char* name) { return fs::exists(snapshot / name); };
  if (!has(vocabulary) && !has(tokenizer) && !has(token_list)) return {};
  try {
    if (is_ctranslate2(snapshot)) return {ctranslate2_weights};
    if (!has(folder_files::index)) return {weights};
    const std::vector<std::string> shards = shard_names(snapshot);
    Names names(shards.begin(), shards.end());
    names.insert({weights, folder_files::index});
    return names;
  } catch (const Error&) {
    return {weights};  // Its configuration or its index is damaged.
  }
}

void sort_snapshot(const fs::path& snapshot, bool known, Contents& contents) {
  const bool whisper = known || is_whisper(snapshot);
  contents.has_whisper |= whisper;
  const Names weights = whisper ? weight_names(snapshot) : Names();
  const Names settings{folder_files::config, folder_files::generation, folder_files::vocabulary,
                       folder_files::tokenizer, folder_files::token_list};
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(snapshot)) {
    const std::string name = path_text(entry.path().lexically_relative(snapshot));
    if (weights.contains(name)) {
      contents.weights.push_back(entry);
    } else {
      (whisper && settings.contains(name) ? contents.settings : contents.foreign).push_back(entry);
    }
  }
}

}  // namespace

bool remove_own_files(const fs::path& repository, bool known) {
  Contents contents{.has_whisper = known};
  std::error_code absent;
  for (const auto& snapshot : fs::directory_iterator(repository / "snapshots", absent)) {
    if (snapshot.is_directory()) sort_snapshot(snapshot, known, contents);
  }
  if (contents.has_whisper && contents.foreign.empty()) return fs::remove_all(repository) > 0;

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

}  // namespace harken
