#include "foreign_flags.h"

#include <fmt/core.h>

#include <algorithm>

#include "harken/kernels/device.h"
#include "values.h"
#include "whisper_cli_flags.h"

namespace harken::cli {
namespace {

constexpr std::string_view digits = "0123456789";
constexpr size_t fewest_digits_in_name = 3;

// Those of openai-whisper, WhisperX and whisper-ctranslate2, each beside our spelling.
constexpr std::pair<std::string_view, std::string_view> python_flags[]{
    {"batch-size", "--batch N"},
    {"compute-type", "--weights NAME"},
    {"device-index", "-d cuda:N"},
    {"model-directory", "-m FOLDER"},
    {"vad-filter", "--vad or --no-vad"},
    {"vad-onset", "--vad-threshold X"},
    {"hallucination-silence-threshold", "nothing, as the speech detector leaves out silence"},
    {"prepend-punctuations", "nothing, as punctuation always stays with its word"},
    {"append-punctuations", "nothing, as punctuation always stays with its word"},
};

bool names_number(const std::string& name, const std::string& number) {
  for (size_t at = 0; (at = name.find_first_of(digits, at)) != name.npos;) {
    const size_t end = name.find_first_not_of(digits, at);
    if (name.substr(at, end - at) == number) return true;
    at = end;
  }
  return false;
}

}  // namespace

void refuse_foreign_flag(const std::string& word) {
  const bool is_long = word.starts_with("--");
  // Switches may come before a letter, as in -qosrt.
  const size_t start = is_long ? 2 : std::min(word.find_first_not_of("-q"), word.size());
  std::string name = base::lower_case(word.substr(start, word.find('=') - start));
  std::ranges::replace(name, '_', '-');
  if (name.empty()) return;

  for (const auto& [theirs, ours] : python_flags) {
    if (is_long && name == theirs)
      usage_error(fmt::format("unknown option {}; write {}", word, ours));
  }
  // After -q, and before "=", these letters are our own.
  if (!is_long && name.size() == 1 && word != "-" + name) return;
  WhisperCli unused;
  for (const whisper_cpp::Parameter& theirs : whisper_cli_flags(unused)) {
    if (name != (is_long ? theirs.name : theirs.letters)) continue;
    usage_error(
        fmt::format("unknown option {}; {}, or use 'harken whisper-cli'", word,
                    theirs.ours.empty() ? "leave it out" : fmt::format("write {}", theirs.ours)));
  }
}

void refuse_foreign_device(const std::string& typed) {
  if (typed.empty() || typed.find_first_not_of(digits) != typed.npos) return;
  if (typed.size() >= fewest_digits_in_name &&
      std::ranges::any_of(kernels::list_devices(), [&](const kernels::DeviceInfo& device) {
        return names_number(device.name, typed);
      })) {
    return;
  }
  usage_error(fmt::format(
      "'{}' names no device; write -d cuda:N or -d vulkan:N for a GPU, and --end SECONDS for a "
      "duration",
      typed));
}

}  // namespace harken::cli
