#include "option_flags.h"

#include <algorithm>
#include <utility>

#include "base/text_file.h"
#include "paths.h"
#include "values.h"

namespace harken::cli {
namespace {

using options::Form;
using options::Option;

constexpr size_t max_prompt_file_bytes = size_t{1} << 20;

// The file's lines that are not blank, joined by `separator`.
std::string read_lines(const std::string& path, std::string_view separator) {
  try {
    std::string text = base::read_text_file(typed_path(path), max_prompt_file_bytes);
    std::ranges::replace(text, '\r', '\n');
    std::string joined;
    for (const std::string& line : split(text, '\n')) {
      if (!line.empty()) joined.append(joined.empty() ? "" : separator).append(line);
    }
    return joined;
  } catch (const Error& error) {
    usage_error(path + ": " + error.what());
  }
}

template <class... Types>
bool holds(const Option& option) {
  return (std::holds_alternative<Types*>(option.field) || ...);
}

const char* placeholder(const Option& option) {
  if (option.name == "clip_timestamps" || holds<std::vector<int>>(option)) return "LIST";
  if (option.form == Form::time) return "TIME";
  if (option.form == Form::size) return "SIZE";
  if (option.form == Form::language) return "LANG";
  if (!option.choices.empty()) return "NAME";
  if (holds<std::string>(option)) return "TEXT";
  return holds<double, std::optional<double>, std::vector<double>>(option) ? "X" : "N";
}

std::string help_with_default(const Option& option) {
  const std::string value = options::spelled(option);
  const bool shown = holds<int, double, std::optional<double>>(option) && value != "0";
  return std::string(option.help) + (shown && value != "none" ? " (" + value + ")" : "");
}

}  // namespace

void add_option(Flags& flags, const Option& option) {
  std::string name(option.name);
  std::ranges::replace(name, '_', '-');
  const std::string help = help_with_default(option);
  if (holds<bool>(option)) {
    bool& on = *std::get<bool*>(option.field);
    flags.toggle("--" + name, on ? "" : help, on);
    if (on) flags.toggle("--no-" + name, help, [&on](bool off) { on = !off; });
    return;
  }
  // What openai-whisper's command also takes.
  const bool none_is_one = name == "beam-size" || name == "best-of" || name == "patience";
  if (name == "prompt") name += ",--initial-prompt";
  if (name == "language") name += ",-l";
  flags.value("--" + name, placeholder(option), help, [=](const std::string& typed) {
    options::set(option, none_is_one && is_none(typed) ? "1" : typed);
  });
}

void add_speech_flags(Flags& flags, const options::Table& rows) {
  flags.heading("Speech");
  for (const Option& option : rows) {
    if (option.heading == "Speech" && !option.for_programs) add_option(flags, option);
  }
  std::string& prompt = *std::get<std::string*>(find(rows, "prompt").field);
  std::string& hotwords = *std::get<std::string*>(find(rows, "hotwords").field);
  flags.value("--prompt-file", "FILE", "The prompt, from a file",
              [&](const std::string& path) { prompt = read_lines(path, " "); });
  flags.value("--hotwords-file", "FILE", "The hotwords, from a file with one a line",
              [&](const std::string& path) { hotwords = read_lines(path, ", "); });
  flags.toggle("--carry-initial-prompt", "", [&](bool on) {
    if (on) hotwords = trimmed(std::exchange(prompt, {}) + " " + hotwords);
  });
}

}  // namespace harken::cli
