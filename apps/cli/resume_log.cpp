#include "resume_log.h"

#include <fmt/core.h>

#include <chrono>
#include <fstream>
#include <sstream>
#include <thread>

#include "terminal.h"
#include "values.h"

namespace harken::cli {
namespace {

struct Mark {
  Progress progress;
  uint64_t end = 0;  // Of its line.
};

// The last mark before any damage.
std::optional<Mark> last_mark(const fs::path& path, const std::string& heading) {
  std::ifstream file(path, std::ios::binary);
  std::string line;
  if (!std::getline(file, line) || line != heading) return std::nullopt;
  std::optional<Mark> last;
  try {
    while (std::getline(file, line) && !file.eof()) {
      if (line.starts_with("@ ")) {
        Mark mark{.end = static_cast<uint64_t>(file.tellg())};
        std::istringstream fields(line.substr(2));
        if (!(fields >> mark.progress.position) || mark.progress.position < 0) break;
        fields >> mark.progress.language;
        last = mark;
      } else if (!line.starts_with("! ")) {
        parse_segment(line);
      }
    }
  } catch (const Error&) {
    return last;
  }
  return last;
}

fs::path log_path(const Placement& placement) {
  return placement.folder /
         fmt::format(".harken-resume-{:016x}", fingerprint(lower_case(placement.stem)));
}

}  // namespace

bool ResumeLog::exists(const Placement& placement) { return is_taken(log_path(placement)); }

void ResumeLog::discard(const Placement& placement) {
  const fs::path path = log_path(placement);
  try {
    File file(path, File::Mode::update, or_here(placement.folder));
    std::error_code ignored;
    if (file.try_lock()) fs::remove(path, ignored);
  } catch (const Error&) {
    return;  // A finished folder may be read-only.
  }
}

ResumeLog::ResumeLog(const Placement& placement) : path_(log_path(placement)) {
  // The owner removes the file before it lets go, so a lock is worth nothing until the file is seen
  // to be still there.
  while (!file_.emplace(path_, File::Mode::update, or_here(placement.folder)).try_lock() ||
         !is_taken(path_)) {
    stop_if_interrupted();
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
}

ResumeLog::~ResumeLog() {
  std::error_code ignored;
  if (!resumable_) fs::remove(path_, ignored);
}

std::optional<Progress> ResumeLog::replay(std::optional<uint64_t> recipe,
                                          const Observer& observer) {
  const std::string heading = fmt::format("harken-resume 1 {:016x}", recipe.value_or(0));
  const std::optional<Mark> mark = recipe ? last_mark(path_, heading) : std::nullopt;
  resumable_ = mark.has_value();
  file_->resize(mark ? mark->end : 0);
  if (!mark) {
    append(*file_, heading + '\n');
    return std::nullopt;
  }
  std::ifstream file(path_, std::ios::binary);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with('{')) observer.on_segment(parse_segment(line));
    if (line.starts_with("! ")) observer.on_warning(line.substr(2));
  }
  return mark->progress;
}

void ResumeLog::add(const Segment& segment) { append(*file_, segment_json(segment) + '\n'); }

void ResumeLog::add_warning(const std::string& warning) { append(*file_, "! " + warning + '\n'); }

void ResumeLog::mark(const Progress& progress) {
  append(*file_, fmt::format("@ {} {}\n", progress.position, progress.language));
  resumable_ = true;
}

}  // namespace harken::cli
