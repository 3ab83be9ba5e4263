#include "archive/placement.h"

#include <fmt/core.h>

#include <algorithm>

namespace harken::archive {

std::string Placement::name(Format format) const {
  const std::string usual = fmt::format(".{}", format_name(format));
  return stem + (base::lower_case(extension) == usual ? extension : usual);
}

fs::path Placement::draft(Format format) const {
  constexpr size_t longest_name = 240;
  std::string start = name(format);
  if (start.size() > longest_name) start = fmt::format("{:016x}", base::fingerprint(start));
  return folder / base::text_path(start + ".harken-part");
}

bool Placement::has_drafts() const {
  return std::ranges::any_of(all_formats(), [this](Format f) { return is_taken(draft(f)); });
}

}  // namespace harken::archive
