#include "paths.h"

#include "base/host.h"
#include "values.h"

namespace harken::cli {

fs::path typed_path(std::string_view typed) {
  if (is_taken(base::text_path(typed))) return base::text_path(typed);
  std::string text = trimmed(typed);
  if (text.size() > 2 && text.front() == '"' && text.back() == '"') {
    text = text.substr(1, text.size() - 2);
  }
  // Shells leave the tilde of --output-dir=~/texts alone.
  if (text == "~" || text.starts_with("~/")) {
    std::string home = base::environment("HOME");
    if (home.empty()) home = base::environment("USERPROFILE");
    if (!home.empty()) text.replace(0, 1, home);
  }
  return base::text_path(text);
}

}  // namespace harken::cli
