#include "archive/delivery.h"
#include "harken/models.h"

namespace harken::archive {

Conversion::Conversion(std::string model, NamedOutput output)
    : model_(std::move(model)), output_(std::move(output)) {
  check_conversion(model_, output_.path);
  if (const fs::path folder = or_here(output_.path.parent_path()); !fs::is_directory(folder)) {
    throw Error(ErrorCode::io, "cannot write " + base::path_text(output_.path) +
                                   ": there is no folder " + base::path_text(folder));
  }
  // Its name shows, should a crash leave it.
  const std::string unique = base::path_text(base::temporary_beside({}).stem()).substr(1);
  workshop_ = output_.path.parent_path() / (unique + ".harken-part");
}

fs::path Conversion::run(Weights weights, const DownloadObserver& on_download) const {
  const Scratch workshop(workshop_);
  base::make_folder(workshop.path, {base::Readers::Circle::owner});
  const fs::path draft = workshop.path / output_.path.filename();
  convert_model(model_, weights, draft, on_download);

  base::Readers readers;
  // The folders above the cache say nothing about a model that was downloaded into it.
  const bool is_local = is_taken(base::text_path(model_));
  for (const fs::path& file : model_sources(model_)) {
    readers = readers &
              (is_local ? readers_from(file, output_.path.parent_path()) : base::Readers::of(file));
  }
  const auto choose = [&](size_t choice) {
    Target target = named_target(output_, choice);
    // The same conversion again gives the same bytes, and needs no second copy.
    if (std::error_code absent; fs::file_size(target.path, absent) == fs::file_size(draft)) {
      target.ours = file_fingerprint(draft);
    }
    return target;
  };
  return deliver({.draft = draft, .readers = readers, .choose = choose});
}

void Conversion::abandon() const { discard(workshop_); }

}  // namespace harken::archive
