// These programs have long options with one dash, which Flags cannot parse.
#include "whisper_cli_flags.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/host.h"
#include "base/paths.h"
#include "base/text_file.h"
#include "flags.h"
#include "harken/kernels/device.h"
#include "harken/option_table.h"
#include "paths.h"
#include "terminal.h"
#include "values.h"

namespace harken::cli {
namespace {

using whisper_cpp::into, whisper_cpp::Parameter, whisper_cpp::Parameters;
using enum Parameter::Support;

constexpr const char* usual_model = "models/ggml-base.en.bin";
constexpr size_t max_response_file_bytes = size_t{1} << 20;
constexpr std::string_view no_grammars = "Harken has no grammars; a prompt can suggest words";

// Each once, under the back end that suits it best.
std::vector<kernels::DeviceInfo> usable_gpus() {
  std::vector<kernels::DeviceInfo> gpus;
  for (const kernels::DeviceInfo& device : kernels::list_devices()) {
    const bool again = !device.uuid.empty() &&
                       std::ranges::count(gpus, device.uuid, &kernels::DeviceInfo::uuid) > 0;
    if (device.kind >= kernels::DeviceKind::integrated_gpu && device.problem.empty() && !again) {
      gpus.push_back(device);
    }
  }
  return gpus;
}

void list_adapters(const std::string& /*on*/) {
  print("    Available graphic adapters:\n");
  for (const kernels::DeviceInfo& gpu : usable_gpus()) print('"' + gpu.name + "\"\n");
  throw HelpShown();
}

void show_help(const std::string& /*on*/) {
  WhisperCli unused;
  const Parameters rows = whisper_cli_flags(unused);
  std::string text =
      "Takes the command line of whisper.cpp or Const-me/Whisper, and writes their outputs.\n"
      "A link to harken that is named whisper-cli does the same.\n\n"
      "Usage: harken whisper-cli [OPTIONS] FILE...\n";
  for (const auto& [support, title] : {std::pair{honoured, "Options"},
                                       {ignored, "Ignored, with a warning"},
                                       {refused, "Refused"}}) {
    text += fmt::format("\n{}:\n", title);
    for (const Parameter& row : rows) {
      if (row.support != support) continue;
      const std::string letters = row.letters.empty() ? "" : fmt::format("-{},", row.letters);
      text += fmt::format("  {:<8}{:<32}{}\n", letters,
                          fmt::format("--{} {}", row.name, row.placeholder), row.help);
    }
  }
  print(text);
  throw HelpShown();
}

void show_version(const std::string& /*on*/) {
  print(version_line());
  throw HelpShown();
}

// "@FILE" alone stands for the file's lines.
std::vector<std::string> expanded(Arguments arguments) {
  if (arguments.size() != 1 || !arguments[0].starts_with('@') ||
      is_taken(base::text_path(arguments[0]))) {
    return {arguments.begin(), arguments.end()};
  }
  try {
    std::vector<std::string> lines = split(
        base::read_text_file(typed_path(arguments[0].substr(1)), max_response_file_bytes), '\n');
    while (!lines.empty() && lines.back().empty()) lines.pop_back();
    return lines;
  } catch (const Error& error) {
    usage_error(base::about(arguments[0], error.what()));
  }
}

void read_words(Arguments words, WhisperCli& command) {
  const Parameters rows = whisper_cli_flags(command);
  std::vector<std::string> warnings;
  for (auto next = words.begin(); next != words.end();) {
    const std::string& typed = *next++;
    const std::string word = trimmed(typed);
    if (word.size() < 2 || word[0] != '-') {
      if (!word.empty()) command.inputs.push_back(typed);
      continue;
    }
    const auto row = std::ranges::find_if(rows, [&](const Parameter& one) {
      return word[1] == '-' ? one.name == word.substr(2) : one.letters == word.substr(1);
    });
    if (row == rows.end()) usage_error("unknown argument " + word + "; --help lists the options");
    const bool takes_value = !row->placeholder.empty();
    if (takes_value && next == words.end()) usage_error(word + " needs a value");
    apply(*row, word, takes_value ? *next++ : "true", warnings);
  }
  for (const std::string& warning : warnings) warn(warning);
}

// The examples of both programs name a file that a script of theirs downloads.
void refuse_missing_ggml(const std::string& model) {
  const std::string file = base::path_text(base::text_path(model).filename());
  if (!file.starts_with("ggml-") || !file.ends_with(".bin") || is_taken(base::text_path(model)))
    return;
  throw Error(
      ErrorCode::bad_model,
      fmt::format("there is no model file '{}'; a name from 'harken models', as in -m base.en, "
                  "downloads a model",
                  model));
}

void choose_device(WhisperCli& command) {
  if (!command.gpu) command.engine.device = "cpu";
  if (!command.gpu || command.gpu_number == 0) return;
  const std::vector<kernels::DeviceInfo> gpus = usable_gpus();
  if (command.gpu_number >= std::ssize(gpus)) {
    usage_error(fmt::format("--device: there is no GPU {}, counting from 0; see 'harken devices'",
                            command.gpu_number));
  }
  command.engine.device = gpus[command.gpu_number].id;
}

}  // namespace

// clang-format off
Parameters whisper_cli_flags(WhisperCli& command) {
  const auto add_to = [](std::vector<std::string>& list) {
    return [&list](const std::string& typed) { list.push_back(typed); };
  };
  EngineOptions& engine = command.engine;
  Parameters rows{
      {"model", "m", "MODEL", "A ggml file, or any other model that Harken takes", "-m MODEL",
       [&](const std::string& typed) { engine.model = base::path_text(typed_path(typed)); }},
      {"file", "f", "FILE", "A recording, or - for standard input",
       "the recording's name with no flag before it", add_to(command.inputs)},
      {"output-file", "of", "NAME", "The outputs' path without an extension; - prints one",
       "-o FILE.EXT or -o DIR", add_to(command.output_names)},
      {"output-txt", "otxt", "", "Write FILE.txt", "-f txt", into(command.txt)},
      {"output-vtt", "ovtt", "", "Write FILE.vtt", "-f vtt", into(command.vtt)},
      {"output-srt", "osrt", "", "Write FILE.srt", "-f srt", into(command.srt)},
      {"output-csv", "ocsv", "", "Write FILE.csv", "-f csv", into(command.csv)},
      {"output-lrc", "olrc", "", "Write FILE.lrc", "-f lrc", into(command.lrc)},
      {"output-json", "oj", "", "Write FILE.json", "-f json", into(command.json)},
      {"output-json-full", "ojf", "", "The same, with timed tokens", "-f json --word-timestamps",
       into(command.full_json)},
      {"dtw", "dtw", "NAME", "Fill in their t_dtw, whatever the name", "--word-timestamps",
       [&](const std::string&) { command.dtw = true; }},
      {"output-words", "owts", "", "Write FILE.wts, a script that makes a karaoke video",
       "-f srt --highlight-words", into(command.karaoke)},
      {"log-score", "ls", "", "Write FILE.score.txt", "-f json --word-timestamps",
       into(command.scores)},
      {"overwrite", "", "", "Also replace files that this command did not write", "--overwrite",
       into(command.overwrite)},
      {"const-me", "", "", "Name and lay out files as Const-me/Whisper does", "",
       into(command.const_me)},
      {"no-prints", "np", "", "Print only results, warnings and errors", "-q",
       [](const std::string&) { set_quiet(true); }},
      {"print-progress", "pp", "", "Print percentages", "", into(command.progress)},
      {"print-colors", "pc", "", "Colour tokens by their probability", "", into(command.colours)},
      {"print-confidence", "", "", "Mark doubtful tokens", "", into(command.confidence)},
      {"no-colors", "nc", "", "Do not colour tokens; implies --const-me", "",
       [&](const std::string&) { command.colours = false, command.const_me = true; }},
      {"no-fallback", "nf", "", "Try only the first temperature", "--no-fallback",
       into(command.fallback, false)},
      {"threads", "t", "N", "CPU threads (default: one a core)", "--threads N",
       [&](const std::string& typed) { options::set(find(options::table(engine), "threads"), typed); }},
      {"processors", "p", "N", "Decode parts side by side, as Harken always does", "--batch N",
       [](const std::string& typed) { parse_integer(typed, 1, 1024); }},
      {"flash-attn", "fa", "", "Use fused attention, as Harken always does"},
      {"no-gpu", "ng", "", "Use the CPU", "-d cpu", into(command.gpu, false)},
      {"device", "dev", "N", "Use this GPU, from 0", "-d cuda:N or -d vulkan:N",
       [&](const std::string& typed) {
         command.gpu_number = static_cast<int>(parse_integer(typed, 0, 1024));
       }},
      {"use-gpu", "gpu", "NAME", "Use the device of this name; implies --const-me", "-d NAME",
       [&](const std::string& typed) { engine.device = trimmed(typed), command.const_me = true; }},
      {"list-adapters", "la", "", "List the GPUs", "'harken devices'", list_adapters},
      {"version", "", "", "Show the version", "'harken --version'", show_version},
      {"help", "h", "", "Show this help", "--help", show_help},

      {"no-flash-attn", "nfa", "", "attention is always fused", "", {}, ignored},
      {"ov-e-device", "oved", "NAME", "Harken does not use OpenVINO", "-d DEVICE", {}, ignored, "CPU"},
      {"vad-model", "vm", "FILE", "the Silero detector is built in", "", {}, ignored},
      {"font-path", "fp", "FILE", "the karaoke video uses the system's monospace font", "", {}, ignored},
      {"grammar-penalty", "", "N", "it is only for --grammar", "", {}, ignored, "100"},

      {"print-special", "ps", "", "control tokens are only in 'harken -f json'",
       "-f json, which lists the tokens", {}, refused},
      {"suppress-regex", "", "REGEX", "'harken --suppress-tokens' takes their ids",
       "--suppress-tokens LIST", {}, refused},
      {"grammar", "", "FILE", no_grammars, "--hotwords TEXT", {}, refused},
      {"grammar-rule", "", "RULE", no_grammars, "--hotwords TEXT", {}, refused},
      {"speed-up", "su", "", "Harken does not change the audio's speed; try -bs 1",
       "--beam-size 1, which is faster", {}, refused},
  };
  std::ranges::move(parameters(command.settings), std::back_inserter(rows));
  return rows;
}
// clang-format on

WhisperCli parse_whisper_cli(Arguments arguments) {
  WhisperCli command{.settings = {.options = {.language = "en"}}};
  if (const std::string gpu = base::environment("WHISPER_ARG_DEVICE"); !gpu.empty()) {
    read_words(std::vector<std::string>{"--device", gpu}, command);
  }
  read_words(expanded(arguments), command);
  command.inputs = base::expand_wildcards(command.inputs);
  if (command.inputs.empty()) {
    usage_error("no input files specified; write 'whisper-cli -m base -f talk.wav', or see --help");
  }

  whisper_cpp::Settings& settings = command.settings;
  if (!command.fallback) settings.temperature_step = 0;
  if (command.karaoke && std::ranges::count(command.inputs, "-") > 0) {
    usage_error("-owts needs a recording in a file, which its script reads again");
  }
  if (command.karaoke && settings.max_length == 0)
    settings.max_length = whisper_cpp::usual_max_length;
  std::vector<std::string> warnings;
  settings.finish(command.full_json || command.scores || command.colours || command.confidence,
                  warnings);
  std::ranges::for_each(warnings, warn);
  options::check(settings.options);
  const SearchOptions& search = settings.options.search;
  command.engine.beam_size = search.temperatures.front() > 0 ? search.best_of : search.beam_size;
  command.engine.task = settings.options.task;
  if (command.engine.model.empty() && is_taken(usual_model)) command.engine.model = usual_model;
  refuse_missing_ggml(command.engine.model);
  choose_device(command);
  return command;
}

}  // namespace harken::cli
