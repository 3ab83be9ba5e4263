// harken transcribe: runs a job for each recording, as many at once as keep the devices busy.
#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "base/signals.h"
#include "delivery.h"
#include "engine_flags.h"
#include "job.h"
#include "meter.h"
#include "resume_log.h"
#include "values.h"

namespace harken::cli {
namespace {

constexpr size_t renamings_told = 10;  // The rest are only counted.

class Run {
 public:
  explicit Run(const Settings& settings)
      : settings_(settings),
        sources_(find_sources(settings.inputs, settings.output.folder)),
        recipes_(settings),
        destinations_(settings, recipes_),
        alone_(settings.inputs.size() == 1 && !sources_.has_folder),
        prints_(alone_ && settings.output.prints()),
        failed_(sources_.unreadable) {}

  int run() {
    plan();
    if (!queue_.empty()) transcribe_all();
    if (!alone_) summarise();
    const bool resumable = !prints_ && !std::ranges::all_of(sources_.found, &Source::is_stream);
    if (halted_ && resumable)
      report_error(
          "the device stopped working; finished text is kept, so run the same command again to go "
          "on");
    if (interrupted()) {
      note(resumable ? "Interrupted. Run the same command again to go on." : "Interrupted.");
      return base::interrupted_status();
    }
    return failed_.empty() ? success_status : failure_status;
  }

 private:
  // Names are handed out in order here, so that they do not depend on which job runs first.
  void plan() {
    for (const Source& source : sources_.found) {
      if (interrupted()) return;
      guarded(source, [&] {
        if (prints_) return queue_.push_back(&source);
        const Placement placement =
            destinations_.place(Recording(source, Part::asked_by(settings_.transcribe)));
        if (!placement.missing.empty()) return queue_.push_back(&source);
        ResumeLog::discard_if_spent(placement);
        ++skipped_;
        if (alone_)
          note(source.name() + " is already done, so it was skipped; --overwrite redoes it");
        if (alone_ && !placement.doubt.empty() && placement.doubt != no_speech)
          warn(about(source.name(), placement.doubt));
        take_doubt(source, placement.doubt);
      });
    }
    // One that cannot be made is reported once, and before the model loads.
    if (!queue_.empty() && settings_.output.folder) {
      sources_.make_output_root();
    }
  }

  void transcribe_all() {
    const Engine engine = open_engine(settings_.engine);
    if (!prints_) recipes_.identify_model();
    engine.check(settings_.options_for(settings_.output.formats));
    {
      Meter meter(queue_, settings_.transcribe);
      std::atomic<size_t> next = 0;
      const auto work = [&] {
        for (size_t index = next++; index < queue_.size(); index = next++) {
          if (interrupted() || halted_) return;
          const bool done =
              guarded(*queue_[index], [&] { transcribe(engine, *queue_[index], meter); });
          if (!done && !works(engine)) halted_ = true;
          meter.finish(*queue_[index]);
        }
      };
      std::vector<std::thread> workers;
      const size_t wanted = std::min<size_t>(engine.concurrency(), queue_.size());
      try {
        while (workers.size() + 1 < wanted) workers.emplace_back(work);
      } catch (const std::system_error& error) {
        warn(fmt::format("running {} at a time: {}", counted(workers.size() + 1, "file"),
                         error.what()));
      }
      work();
      for (std::thread& worker : workers) worker.join();
      speed_ = meter.summary();
    }
    report_profile(engine);
  }

  [[nodiscard]] bool works(const Engine& engine) const {
    try {
      engine.check(settings_.transcribe);
      return true;
    } catch (const std::exception&) {
      return false;
    }
  }

  void transcribe(const Engine& engine, const Source& source, Meter& meter) {
    const Job job{engine, settings_, source,
                  [&](const Progress& progress) { meter.advance(source, progress); }};
    const Outcome outcome = prints_ ? job.print() : job.write(destinations_, recipes_);
    const std::lock_guard lock(mutex_);
    announce(source, outcome.written);
    if (outcome.incomplete) {
      report_error(
          about(source.name(), "part of it could not be read, so it does not count as done"));
      failed_.push_back(source.name());
      return;
    }
    ++(outcome.skipped ? skipped_ : done_);
    take_doubt(source, outcome.doubt);
  }

  void announce(const Source& source, const std::vector<fs::path>& paths) {
    const std::string usual = stem_choice(source.file_name(), 0);
    std::string written;
    bool displaced = false;
    for (const fs::path& path : paths) {
      written += (written.empty() ? "" : ", ") + base::path_text(path);
      displaced |= base::path_text(path.stem()) != usual;
    }
    if (displaced && ++renamed_ <= renamings_told) {
      warn(
          fmt::format("wrote {} for {}, as the name '{}' is taken", written, source.name(), usual));
    } else if (!written.empty() && alone_) {
      note("Wrote " + written);
    }
  }

  void take_doubt(const Source& source, const std::string& doubt) {
    if (doubt == no_speech) {
      if (alone_) note(about(source.name(), no_speech));
      speechless_.push_back(source.name());
    } else if (!doubt.empty()) {
      doubtful_.push_back(about(source.name(), doubt));
    }
  }

  // Returns whether the work succeeded.
  template <typename Work>
  bool guarded(const Source& source, Work work) {
    try {
      work();
      return true;
    } catch (const std::exception& error) {
      if (interrupted()) return false;
      report_error(about(source.name(), failure_text(error)));
      const std::lock_guard lock(mutex_);
      failed_.push_back(source.name());
      return false;
    }
  }

  void summarise() {
    std::string line = "Transcribed " + counted(done_, "file");
    if (done_ > 0) line += ": " + speed_;
    if (skipped_ > 0) line += fmt::format("; skipped {} already done", skipped_);
    if (sources_.ignored > 0) line += "; ignored " + counted(sources_.ignored, "other file");
    note(line);
    if (renamed_ > renamings_told) {
      note(fmt::format("{} of them got a longer name, as the usual one was taken", renamed_));
    }
    list("No speech", speechless_);
    list("Doubtful", doubtful_);
    list("Failed", failed_);
  }

  static void list(std::string_view title, std::vector<std::string>& names) {
    if (names.empty()) return;
    std::ranges::sort(names);
    note(fmt::format("{}: {}", title, counted(names.size(), "input")));
    for (const std::string& name : names) note("  " + name);
  }

  const Settings& settings_;
  const Sources sources_;
  Recipes recipes_;
  Destinations destinations_;
  const bool alone_;
  const bool prints_;
  std::vector<const Source*> queue_;
  std::string speed_;
  std::atomic<bool> halted_ = false;  // No device is left, so the other files are not begun.

  std::mutex mutex_;  // For what follows.
  size_t done_ = 0;
  size_t skipped_ = 0;
  size_t renamed_ = 0;
  std::vector<std::string> failed_;
  std::vector<std::string> doubtful_;
  std::vector<std::string> speechless_;
};

}  // namespace

int run_transcribe(Arguments arguments) { return Run(parse_settings(arguments)).run(); }

}  // namespace harken::cli
