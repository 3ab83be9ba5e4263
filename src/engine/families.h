// From what a user typed to a model of one of the families.
#pragma once

#include "runtime/family.h"

namespace harken::engine {

// Registers another family, before any model is opened. It must outlive every engine.
void add_family(const runtime::Family& family);

// The family that claims a file or folder, or null.
const runtime::Family* claimant(const std::filesystem::path& path);
// Failing that it is Whisper, whose readers know the most forms and say best what is wrong.
const runtime::Family& family_for(const std::filesystem::path& path);

// The models of every family that are known by name.
std::vector<runtime::NamedModel> catalogue();

// The name and repository for a known name or a hub's id. Throws for anything else.
runtime::NamedModel hub_model(const std::string& typed);
// Empty unless all of its files are in the cache.
std::filesystem::path cached_snapshot(const std::string& repository);
std::filesystem::path download(const std::string& repository, const DownloadObserver& on_download);

// `model` is as EngineOptions::model, but not empty. Downloads it if need be.
std::unique_ptr<runtime::StoredModel> open_model(const std::string& model,
                                                 const DownloadObserver& on_download = {});
// Throws unless `open_model` would know where to look.
void check_name(const std::string& model);

// "A+B" names two models, unless it is a path. For one model the second is empty.
std::pair<std::string, std::string> split_pair(const std::string& typed);

}  // namespace harken::engine
