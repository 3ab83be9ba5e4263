#include "foreign_flags.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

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
    {"hf-token", "the token into the variable HF_TOKEN"},
    {"no-align", "nothing, as words are timed without a second model"},
    {"vad-filter", "--vad or --no-vad"},
    {"vad-onset", "--vad-threshold X"},
    {"hallucination-silence-threshold", "nothing, as the speech detector leaves out silence"},
    {"prepend-punctuations", "nothing, as punctuation always stays with its word"},
    {"append-punctuations", "nothing, as punctuation always stays with its word"},
};

// Those of whisper.cpp's server that are no fields of the same name: the long name, the letters and
// what to do.
constexpr std::array<std::string_view, 3> server_flags[]{
    {"convert", "", "leave it out, as the server reads every format"},
    {"file", "f", "send the recording as the field file of /inference"},
    {"no-fallback", "nf", "send temperature_inc=0 as a field of /inference"},
    {"tmp-dir", "", "set TMPDIR"},
    {"inference-path", "", "the route is always /inference"},
    {"request-path", "", "the routes have no prefix"},
    {"public", "", "the server has a page of its own"},
    {"print-realtime", "pr", "leave it out, as the server prints no transcripts"},
    {"no-context", "nc", "leave it out, as no request is prompted with another's text"},
    {"no-language-probabilities", "nlp", "send no_language_probabilities as a field of /inference"},
};

// Whether the command has every flag that `ours` mentions.
bool can_follow(std::string_view ours, const std::function<bool(const std::string&)>& has_flag) {
  return std::ranges::all_of(split(ours, ' '), [&](const std::string& word) {
    return !word.starts_with('-') || has_flag(word.substr(0, word.find(',')));
  });
}

bool names_number(const std::string& name, const std::string& number) {
  for (size_t at = 0; (at = name.find_first_of(digits, at)) != name.npos;) {
    const size_t end = name.find_first_not_of(digits, at);
    if (name.substr(at, end - at) == number) return true;
    at = end;
  }
  return false;
}

}  // namespace

std::string advice_for_server(const Spelling& typed) {
  for (const auto& [name, letters, advice] : server_flags) {
    if (typed.is(name, letters)) return std::string(advice);
  }
  whisper_cpp::Settings unused;
  for (const whisper_cpp::Parameter& theirs : parameters(unused)) {
    if (!typed.is(theirs.name, theirs.letters)) continue;
    if (theirs.support != whisper_cpp::Parameter::Support::honoured)
      return fmt::format("leave it out, as {}", theirs.help);
    std::string field(theirs.name);
    std::ranges::replace(field, '-', '_');
    return fmt::format("send {} as a field of /inference", field);
  }
  return {};
}

void refuse_foreign_flag(const std::string& word,
                         const std::function<bool(const std::string&)>& has_flag,
                         OwnAdvice own_advice) {
  const bool is_long = word.starts_with("--");
  // Switches may come before a letter, as in -qosrt.
  const size_t start = is_long ? 2 : std::min(word.find_first_not_of("-q"), word.size());
  Spelling typed{is_long, base::lower_case(word.substr(start, word.find('=') - start))};
  std::ranges::replace(typed.name, '_', '-');
  // After -q, and before "=", a single letter is our own.
  if (typed.name.empty() || (!is_long && typed.name.size() == 1 && word != "-" + typed.name))
    return;

  const auto refuse = [&](const std::string& advice) {
    usage_error(fmt::format("unknown option {}; {}", word, advice));
  };
  const std::string own = own_advice ? own_advice(typed) : "";
  const auto advise = [&](std::string_view ours, std::string_view otherwise) {
    if (!own.empty() && !(ours.starts_with('-') && can_follow(ours, has_flag))) refuse(own);
    if (!can_follow(ours, has_flag))
      refuse(fmt::format("this command has nothing like it, but 'harken transcribe' has {}", ours));
    refuse(fmt::format("{}{}{}", ours.empty() ? "leave it out" : "write ", ours, otherwise));
  };
  for (const auto& [theirs, ours] : python_flags) {
    if (typed.is(theirs, "")) advise(ours, "");
  }
  WhisperCli unused;
  for (const whisper_cpp::Parameter& theirs : whisper_cli_flags(unused)) {
    if (typed.is(theirs.name, theirs.letters))
      advise(theirs.ours, own_advice ? "" : ", or transcribe files with 'harken whisper-cli'");
  }
  if (!own.empty()) refuse(own);
}

void refuse_foreign_device(const std::string& typed) {
  if (typed.empty() || typed.find_first_not_of(digits) != typed.npos) return;
  if (typed.size() >= fewest_digits_in_name &&
      std::ranges::any_of(kernels::list_devices(), [&](const kernels::DeviceInfo& device) {
        return device.kind >= kernels::DeviceKind::integrated_gpu &&
               names_number(device.name, typed);
      })) {
    return;
  }
  usage_error(fmt::format(
      "'{}' names no device; write -d cuda:N or -d vulkan:N for a GPU, and for a duration use "
      "'harken transcribe' with --end SECONDS",
      typed));
}

}  // namespace harken::cli
