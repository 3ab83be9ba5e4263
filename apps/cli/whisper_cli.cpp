// harken whisper-cli: transcribes one file after another, and prints and writes as whisper.cpp
// does.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "engine_flags.h"
#include "harken/analysis.h"
#include "output_flags.h"
#include "paths.h"
#include "server/whisper_cpp/json_file.h"
#include "server/whisper_cpp/karaoke.h"
#include "server/whisper_cpp/layouts.h"
#include "terminal.h"
#include "values.h"
#include "whisper_cli_flags.h"

namespace harken::cli {
namespace {

using whisper_cpp::Layout;
using whisper_cpp::Passage;

constexpr int progress_step = 5;  // In percent.

struct Output {
  std::string extension;
  std::optional<Layout> layout;              // JSON has none.
  std::optional<archive::NamedOutput> file;  // Standard output has none.
  std::string text;
};

// In whisper.cpp's order, which decides the one that `-of -` prints.
std::vector<Output> wanted_outputs(const WhisperCli& command) {
  std::vector<Output> outputs;
  const auto add = [&](bool wanted, const char* extension, std::optional<Layout> layout) {
    if (wanted) outputs.push_back({extension, layout});
  };
  add(command.txt, ".txt", command.const_me ? Layout::const_me_txt : Layout::txt);
  add(command.vtt, ".vtt", command.const_me ? Layout::const_me_vtt : Layout::vtt);
  add(command.srt, ".srt", command.const_me ? Layout::const_me_srt : Layout::srt);
  add(command.karaoke, ".wts", Layout::karaoke);
  add(command.csv, ".csv", Layout::csv);
  add(command.json || command.full_json, ".json", std::nullopt);
  add(command.lrc, ".lrc", Layout::lrc);
  add(command.scores, ".score.txt", Layout::scores);
  return outputs;
}

// The parameters of an SGR escape: from red to green, or from inverse to dim.
std::string_view style_for(const WhisperCli& command, double probability) {
  static constexpr std::array colours{"38;5;196", "38;5;208", "38;5;226", "38;5;154", "38;5;82"};
  if (!command.colours) return probability < 0.33 ? "7" : probability < 0.66 ? "4" : "2";
  const auto step = static_cast<size_t>(std::pow(probability, 3) * colours.size());
  return colours[std::min(step, colours.size() - 1)];
}

// One input, from the engine to the terminal and its files.
class FileRun {
 public:
  // Throws at once for an output whose name is a folder's, a link's or a device's.
  FileRun(const WhisperCli& command, size_t index)
      : command_(command),
        settings_(command.settings),
        path_(typed_path(command.inputs[index])),
        outputs_(wanted_outputs(command)),
        json_({command.engine.model, command.full_json, command.dtw}) {
    const fs::path stem = output_stem(index);
    prints_output_ = stem == "-" && !outputs_.empty();
    if (prints_output_ && outputs_.size() > 1) {
      warn("standard output takes one format, so only " + outputs_[0].extension + " is printed");
      outputs_.resize(1);
    }
    for (Output& output : outputs_) {
      if (output.layout) output.text = opening(*output.layout, settings_);
      if (!prints_output_)
        output.file.emplace(fs::path(stem) += output.extension, command.overwrite);
    }
  }

  // Returns whether all that was asked for is where a script will look for it.
  bool run(const Engine& engine, archive::NamedFiles& files) {
    const Transcript summary = settings_.detect_only ? detect(engine) : transcribe(engine);
    if (!summary.language.empty() &&
        (settings_.detect_only || settings_.options.language.empty())) {
      // Programs that wrap whisper.cpp look for this line.
      const std::string line =
          fmt::format("whisper_full_with_state: auto-detected language: {} (p = {:f})",
                      summary.language, summary.language_probability);
      settings_.detect_only ? report(line) : note(line);
    }
    bool succeeded = !summary.incomplete;
    if (!succeeded) report_error(base::about(name(), "part of it could not be read"));
    for (Output& output : outputs_) {
      if (!output.layout) output.text = json_.finish(engine.info(), settings_, summary);
      if (output.layout == Layout::karaoke)
        output.text = whisper_cpp::karaoke_script(name(), output.text);
      succeeded &= deliver(output, files);
    }
    return succeeded;
  }

 private:
  [[nodiscard]] std::string name() const {
    return path_ == "-" ? "standard input" : base::path_text(path_);
  }

  [[nodiscard]] AudioInput input() const {
    return path_ == "-" ? AudioInput(StandardInput()) : AudioInput(path_);
  }

  [[nodiscard]] fs::path output_stem(size_t index) const {
    const std::vector<std::string>& names = command_.output_names;
    if (index < names.size() && !trimmed(names[index]).empty()) return typed_path(names[index]);
    return command_.const_me ? fs::path(path_).replace_extension() : path_;
  }

  [[nodiscard]] Transcript detect(const Engine& engine) const {
    const Detection found = detect_language(engine, input(), settings_.options, &interrupted());
    if (found.guesses.empty()) {
      throw Error(ErrorCode::bad_input, engine.info().model + " names no language for it");
    }
    return {found.guesses.front().first, found.guesses.front().second};
  }

  Transcript transcribe(const Engine& engine) {
    const Transcript summary = engine.transcribe(
        input(), settings_.options,
        {.on_segment = [this](const Segment& segment) { add(segment); },
         .on_progress = [this](const Progress& progress) { advance(progress); },
         .on_warning = [this](const std::string& text) { warn(base::about(name(), text)); },
         .cancel = &interrupted(),
         .keep_segments = false});
    stop_if_interrupted();  // Ctrl-C may have ended a stream early.
    if (count_ > 0 && !prints_output_ && !prints_lines()) print("\n");
    show_progress(100);
    return summary;
  }

  void add(const Segment& segment) {
    for (const Passage& passage : passages_of(segment, settings_)) {
      if (!prints_output_) show(passage);
      for (Output& output : outputs_) {
        if (output.layout) {
          output.text += entry(*output.layout, settings_, passage, count_);
        } else {
          json_.add(passage);
        }
      }
      ++count_;
    }
  }

  [[nodiscard]] bool prints_lines() const {
    return settings_.timestamps || settings_.options.speakers_by_channel;
  }

  void show(const Passage& passage) const {
    print((count_ == 0 ? "\n" : "") + printed_label(settings_, passage));
    if (command_.colours || command_.confidence) {
      for (const whisper_cpp::Piece& piece : passage.pieces) {
        print_styled(piece.text, style_for(command_, piece.probability));
      }
    } else {
      print(passage.text);
    }
    if (prints_lines()) print("\n");
  }

  void advance(const Progress& progress) {
    const TranscribeOptions& options = settings_.options;
    const double end =
        std::min(progress.duration.value_or(INFINITY), options.end.value_or(INFINITY));
    if (end <= options.start) return;
    const double fraction = (progress.position - options.start) / (end - options.start);
    show_progress(static_cast<int>(100 * std::clamp(fraction, 0.0, 1.0)));
  }

  // Programs that wrap whisper.cpp look for this line too.
  void show_progress(int percent) {
    if (!command_.progress || percent / progress_step <= shown_percent_ / progress_step) return;
    shown_percent_ = percent;
    report(fmt::format("whisper_print_progress_callback: progress = {:3}%", percent));
  }

  bool deliver(const Output& output, archive::NamedFiles& files) const {
    if (!output.file) {
      print(output.text);
      return true;
    }
    const fs::path written = files.write(*output.file, output.text, path_);
    if (written == output.file->path) {
      note("Wrote " + base::path_text(written));
      return true;
    }
    warn_if_displaced(output.file->path, written);
    report_kept(output.file->path, command_.overwrite, {path_});
    return false;
  }

  const WhisperCli& command_;
  const whisper_cpp::Settings& settings_;
  fs::path path_;
  std::vector<Output> outputs_;
  whisper_cpp::JsonFile json_;
  bool prints_output_ = false;  // In place of the passages.
  size_t count_ = 0;            // Of passages so far.
  int shown_percent_ = 0;
};

// As both programs do, for a model that knows only English.
void fit_to_model(const EngineInfo& engine, TranscribeOptions& options) {
  if (engine.languages != std::vector<std::string>{"en"}) return;
  if ((!options.language.empty() && options.language != "en") || options.task == Task::translate) {
    warn(engine.model + " knows only English, so --language and --translate are ignored");
  }
  options.language = "en";
  options.task = Task::transcribe;
}

bool is_present(const std::string& input) {
  const fs::path path = typed_path(input);
  if (path == "-" || is_taken(path)) return true;
  report_error("input file not found '" + input + "'");
  return false;
}

}  // namespace

int run_whisper_cli(Arguments arguments) {
  WhisperCli command = parse_whisper_cli(arguments);
  std::vector<size_t> present;
  for (size_t index = 0; index < command.inputs.size(); ++index) {
    if (is_present(command.inputs[index])) present.push_back(index);
  }
  if (present.empty()) return usage_status;
  bool succeeded = present.size() == command.inputs.size();

  const Engine engine = open_engine(command.engine);
  fit_to_model(engine.info(), command.settings.options);
  engine.check(command.settings.options);
  archive::NamedFiles files(&interrupted());
  for (const size_t index : present) {
    try {
      succeeded &= FileRun(command, index).run(engine, files);
    } catch (const std::exception& error) {
      stop_if_interrupted();
      report_error(base::about(command.inputs[index], failure_text(error)));
      succeeded = false;
    }
  }
  return succeeded ? success_status : failure_status;
}

}  // namespace harken::cli
