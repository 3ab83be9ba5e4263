// harken transcribe: starts an archive::Run, and tells the user what it does.
#include <fmt/core.h>

#include <algorithm>

#include "base/desktop.h"
#include "base/process.h"
#include "base/signals.h"
#include "engine_flags.h"
#include "harken/archive.h"
#include "output_flags.h"
#include "settings.h"
#include "terminal.h"
#include "values.h"

namespace harken::cli {
namespace {

using Status = archive::Result::Status;

constexpr size_t renamings_told = 10;  // The rest are only counted.

// A lone recording is reported on at once. Of several, the errors are, and the rest is listed at
// the end. There is a bar only while the engine works.
class Report {
 public:
  explicit Report(bool alone) : alone_(alone) {}

  void watch(archive::Run& run, const Engine& engine) {
    bar_.emplace();
    run.transcribe(engine);
    pace_ = fmt::format("{} of audio in {} ({})", base::time_text(tally_.audio_seconds),
                        base::time_text(bar_->elapsed()), speed());
    bar_.reset();
  }

  void draw(const archive::Tally& tally) {
    tally_ = tally;
    std::string detail = tally.files > 1 ? fmt::format("{}/{} files", tally.finished, tally.files)
                                         : base::time_text(tally.audio_seconds) + " done";
    if (tally.audio_seconds > 0) detail += ", " + speed();
    bar_->show(tally.fraction.value_or(-1), detail);
  }

  void add(const archive::Result& result) {
    announce(result);
    if (result.status == Status::failed) {
      report_error(result.error);
      return failed_.push_back(result.name);
    }
    const bool done_before = alone_ && result.status == Status::skipped && !bar_;
    if (done_before)
      note(result.name + " is already done, so it was skipped; --overwrite redoes it");
    const std::string doubt = base::about(result.name, result.doubt);
    if (result.doubt == archive::no_speech) {
      if (alone_) note(doubt);
      speechless_.push_back(result.name);
    } else if (!result.doubt.empty()) {
      if (done_before) warn(doubt);
      doubtful_.push_back(doubt);
    }
  }

  [[nodiscard]] bool met_taken_name() const { return renamed_ > 0; }

  void summarise(const archive::Summary& summary) {
    std::string line = "Transcribed " + counted(summary.done, "file");
    if (summary.done > 0) line += ": " + pace_;
    if (summary.skipped > 0) line += fmt::format("; skipped {} already done", summary.skipped);
    if (summary.ignored > 0) line += "; ignored " + counted(summary.ignored, "other file");
    note(line);
    if (renamed_ > renamings_told) {
      note(fmt::format("{} of them got a longer name, as the usual one was taken", renamed_));
    }
    list("No speech", speechless_);
    list("Doubtful", doubtful_);
    list("Failed", failed_);
  }

 private:
  [[nodiscard]] std::string speed() const {
    const double ratio = tally_.audio_seconds / std::max(bar_->elapsed(), 1e-3);
    return fmt::format("{:.{}f}x real time", ratio, ratio < 10 ? 1 : 0);
  }

  void announce(const archive::Result& result) {
    std::string written;
    for (const fs::path& path : result.written) {
      written += (written.empty() ? "" : ", ") + base::path_text(path);
    }
    const bool tells = !result.taken_name.empty() && ++renamed_ <= renamings_told;
    if (written.empty()) return;
    if (tells) {
      warn(fmt::format("wrote {} for {}, as the name '{}' is taken", written, result.name,
                       result.taken_name));
    } else if (alone_) {
      note("Wrote " + written);
    }
  }

  static void list(std::string_view title, std::vector<std::string>& names) {
    if (names.empty()) return;
    std::ranges::sort(names);
    note(fmt::format("{}: {}", title, counted(names.size(), "input")));
    for (const std::string& name : names) note("  " + name);
  }

  bool alone_;
  std::optional<ProgressBar> bar_;
  archive::Tally tally_;
  std::string pace_;  // "1:02:03 of audio in 0:41 (91x real time)"
  size_t renamed_ = 0;
  std::vector<std::string> failed_;
  std::vector<std::string> doubtful_;
  std::vector<std::string> speechless_;
};

}  // namespace

int run_transcribe(Arguments arguments) {
  const archive::Request request = parse_settings(arguments);
  std::error_code ignored;
  const fs::path& first = request.inputs.front();
  const bool alone =
      request.inputs.size() == 1 && (first == "-" || !fs::is_directory(first, ignored));

  Report report(alone);
  archive::Run run(request,
                   {.on_result = [&](const archive::Result& result) { report.add(result); },
                    .on_progress = [&](const archive::Tally& tally) { report.draw(tally); },
                    .on_warning = warn,
                    .on_note = note,
                    .on_text = alone && prints(request.outputs) ? print : nullptr,
                    .cancel = &interrupted()});
  std::optional<Engine> engine;
  if (run.has_work()) {
    EngineOptions loading = request.engine;
    loading.only_for = request.transcribe;
    engine = open_engine(loading);
    base::keep_freed_memory();
    report.watch(run, *engine);
    report_profile(*engine);
  }

  const archive::Summary summary = run.summary();
  if (!alone) report.summarise(summary);
  if (summary.halted && summary.resumable) {
    report_error(
        "the device stopped working; finished text is kept, so run the same command again to go "
        "on");
  }
  if (interrupted()) {
    note(summary.resumable ? "Interrupted. Run the same command again to go on." : "Interrupted.");
    return base::interrupted_status();
  }
  const archive::Outputs& outputs = request.outputs;
  const bool displaced = !outputs.file_name.empty() && report.met_taken_name();
  if (displaced) {
    report_kept(outputs.folder.value_or("") / base::text_path(outputs.file_name), outputs.overwrite,
                request.inputs);
  }
  // A window of our own stays open until the user closes it.
  if (!base::owns_window()) base::announce_exit();
  return summary.failed == 0 && !displaced ? success_status : failure_status;
}

}  // namespace harken::cli
