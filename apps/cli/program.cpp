#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "base/console.h"
#include "base/desktop.h"
#include "base/signals.h"
#include "commands.h"
#include "flags.h"
#include "harken/error.h"
#include "terminal.h"
#include "values.h"

namespace harken::cli {
namespace {

struct Command {
  std::string_view name;
  int (*run)(Arguments);
  std::string_view summary;
};

constexpr std::array commands{
    Command{"transcribe", run_transcribe, "Turn speech into text (the default command)"},
    Command{"live", run_live, "Caption a microphone"},
    Command{"serve", run_serve, "Serve a web page, and the OpenAI and Home Assistant APIs"},
    Command{"format", run_format, "Write JSON, SRT or VTT in other formats, with no model"},
    Command{"align", run_align, "Time a script, or time subtitles anew, against a recording"},
    Command{"devices", run_devices, "List the GPUs and CPUs that can be used"},
    Command{"doctor", run_doctor, "Check this machine, and write a report for a bug"},
    Command{"models", run_models, "List, download and remove models"},
    Command{"convert", run_convert, "Save a model as one file, quantised if you like"},
    Command{"bench", run_bench, "Measure the speed of the engine or of single kernels"},
    Command{"whisper-cli", run_whisper_cli,
            "Take the command line of whisper.cpp or Const-me/Whisper"},
    Command{"tune", run_tune, "Find and remember the fastest kernels for a device"},
};

int dispatch(Arguments arguments) {
  if (arguments.empty() && base::programs_start_by_click) return run_page();
  const std::string first = arguments.empty() ? "" : trimmed(arguments.front());
  if (first == "--version") {
    print(version_line());
    return success_status;
  }
  if (first == "help") {
    std::vector<std::string> asked(arguments.begin() + 1, arguments.end());
    asked.emplace_back("--help");
    return dispatch(asked);
  }
  for (const Command& command : commands) {
    if (first == command.name) return command.run(arguments.subspan(1));
  }
  return run_transcribe(arguments);
}

// The arguments that a link to the program stands for. main.exe is Const-me/Whisper's command, and
// main was once whisper.cpp's.
std::vector<std::string> implied_by_name(std::string_view path) {
  const std::string name = base::lower_case(path.substr(path.find_last_of("/\\") + 1));
  if (name == "main.exe") return {"whisper-cli", "--const-me"};
  if (name == "whisper-cli" || name == "whisper-cli.exe" || name == "main") return {"whisper-cli"};
  return {};
}

int run(Arguments arguments) {
  try {
    return dispatch(arguments);
  } catch (const HelpShown&) {
    return success_status;
  } catch (const Error& error) {
    // What fails once the terminal has gone, or a pipe's other end has been stopped, is no news.
    if (interrupted()) {
      note("Interrupted.");
      return base::interrupted_status();
    }
    report_error(error.what());
    return error.code() == ErrorCode::invalid_argument ? usage_status : failure_status;
  } catch (const std::exception& error) {
    report_error(failure_text(error));
  }
  return failure_status;
}

}  // namespace

std::string version_line() { return "harken " HARKEN_VERSION "\n"; }

std::string command_summary() {
  std::string text = "Commands (each takes --help):\n";
  for (const Command& command : commands) {
    text += fmt::format("  harken {:<13}{}\n", command.name, command.summary);
  }
  return text;
}

int run_program(int argc, char** argv) {
  std::vector<std::string> arguments = implied_by_name(argc > 0 ? argv[0] : "");
  std::ranges::move(base::start_console(argc, argv), std::back_inserter(arguments));
  interrupted();
  const int status = run(arguments);
  // After a click, or after recordings were dropped on the program.
  if (!interrupted() && (status != success_status || !arguments.empty()) && base::owns_window()) {
    std::fputs("Press Enter to close this window.\n", stderr);
    std::getchar();
  }
  return status;
}

}  // namespace harken::cli
