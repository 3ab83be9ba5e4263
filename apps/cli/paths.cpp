#include "paths.h"

#include "harken/kernels/host.h"
#include "values.h"

namespace harken::cli {

fs::path typed_path(std::string_view typed) {
  if (is_taken(text_path(typed))) return text_path(typed);
  std::string text = trimmed(typed);
  if (text.size() > 2 && text.front() == '"' && text.back() == '"') {
    text = text.substr(1, text.size() - 2);
  }
  // Shells leave the tilde of --output-dir=~/texts alone.
  if (text == "~" || text.starts_with("~/")) {
    std::string home = kernels::environment("HOME");
    if (home.empty()) home = kernels::environment("USERPROFILE");
    if (!home.empty()) text.replace(0, 1, home);
  }
  return text_path(text);
}

}  // namespace harken::cli
