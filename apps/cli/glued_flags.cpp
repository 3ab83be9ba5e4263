#include "glued_flags.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "harken/output.h"
#include "values.h"

namespace harken::cli {
namespace {

struct Spelling {
  std::string_view theirs;
  std::string_view ours;
};

constexpr std::array spellings{
    Spelling{"oj", "-f json"},
    Spelling{"ojf", "-f json --word-timestamps"},
    Spelling{"owts", "-f srt --highlight-words"},
    Spelling{"of", "-o DIR, or redirect the output with > FILE"},
    Spelling{"ot", "--start SECONDS"},
    Spelling{"oved", "-d DEVICE"},
    Spelling{"ml", "--max-line-width N"},
    Spelling{"mc", "--condition-on-previous-text"},
    Spelling{"di", "--diarize channels"},
    Spelling{"dl", "-f json, which names the language"},
    Spelling{"dtw", "--word-timestamps"},
    Spelling{"lpt", "--logprob-threshold X"},
};

}  // namespace

void refuse_glued_flag(const std::string& word) {
  if (word.starts_with("--")) return;
  // Switches may come first, as in -qosrt.
  const std::string letters = word.substr(std::min(word.find_first_not_of("-q"), word.size()));
  const std::string name = base::lower_case(letters.substr(0, letters.find('=')));
  const auto refuse = [&](std::string_view ours) {
    usage_error(fmt::format("unknown option {}; write {}", word, ours));
  };
  for (const auto& [theirs, ours] : spellings) {
    if (name == theirs) refuse(ours);
  }
  if (!letters.starts_with('o') || letters.size() == 1) return;
  for (const Format format : all_formats()) {
    if (name.substr(1) == format_name(format)) refuse("-f " + name.substr(1));
  }
  refuse("-o, a space and the path");
}

}  // namespace harken::cli
