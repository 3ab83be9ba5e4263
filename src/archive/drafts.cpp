#include "archive/drafts.h"

#include <fmt/core.h>

#include "archive/delivery.h"

namespace harken::archive {
namespace {

void set_aside(const fs::path& draft, Format format, const RunObserver& observer) {
  const std::string stem = base::path_text(draft.stem().stem());
  const NamedOutput output(
      draft.parent_path() / base::text_path(fmt::format("{}.edited.{}", stem, format_name(format))),
      false);
  const fs::path kept = deliver(
      {.draft = draft, .choose = [&](size_t choice) { return named_target(output, choice); }});
  observer.on_warning(fmt::format("{} is not as Harken left it, so it is kept as {}",
                                  base::path_text(draft), base::path_text(kept)));
}

}  // namespace

Drafts::Drafts(const Placement& placement, ResumeLog& log, const OutputOptions& options,
               const RunObserver& observer)
    : placement_(placement), log_(log) {
  for (const Format format : all_formats()) {
    const fs::path path = placement.draft(format);
    if (!is_taken(path)) continue;
    if (log.knows_draft(format, file_fingerprint(path), options)) {
      fs::remove(path);
    } else {
      set_aside(path, format, observer);
    }
  }
  for (const Format format : placement.missing) {
    drafts_[format].writer = make_writer(format, naming(placement.path(format), options));
  }
}

void Drafts::add(const Segment& segment) {
  for (auto& [format, draft] : drafts_) {
    if (const std::string text = draft.writer->add(segment); !text.empty())
      write(format, text, false);
  }
}

std::map<Format, uint64_t> Drafts::finish(const Transcript& summary) {
  std::map<Format, uint64_t> checksums;
  for (auto& [format, draft] : drafts_) {
    write(format, draft.writer->finish(summary), true);
    checksums[format] = draft.checksum;
  }
  return checksums;
}

void Drafts::write(Format format, const std::string& text, bool last) {
  Draft& draft = drafts_.at(format);
  const fs::path path = placement_.draft(format);
  base::File file(path, base::File::Mode::update, placement_.path(format),
                  placement_.readers.at(format));
  if (file.size() != draft.size) {
    throw Error(ErrorCode::io,
                base::path_text(path) + " was changed by another program; run again");
  }
  const uint64_t checksum = base::fingerprint(text, draft.checksum);
  log_.add_draft(format, checksum);
  try {
    append(file, text);
  } catch (const Error&) {
    file.resize(draft.size);  // A torn draft would pass for an edited one.
    throw;
  }
  if (last) file.sync();
  draft.size += text.size();
  draft.checksum = checksum;
}

}  // namespace harken::archive
