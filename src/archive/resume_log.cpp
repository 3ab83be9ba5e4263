#include "archive/resume_log.h"

#include <fmt/core.h>

#include <chrono>
#include <fstream>
#include <iterator>
#include <sstream>
#include <thread>

namespace harken::archive {
namespace {

constexpr const char* no_language = "-";

struct Mark {
  Progress progress;
  uint64_t end = 0;  // Of its line.
};

std::string heading_start(const ResumeKey& key) {
  return fmt::format("harken-resume 2 {:016x} ", key.recording);
}

std::string heading(const ResumeKey& key) {
  return heading_start(key) + fmt::format("{:016x}", key.recipe);
}

std::string version_1_heading(const ResumeKey& key) {
  return fmt::format("harken-resume 1 {:016x}", key.of_version_1);
}

std::string draft_line(Format format, uint64_t checksum) {
  return fmt::format("= {} {:016x}", format_name(format), checksum);
}

std::string first_line(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string line;
  std::getline(file, line);
  return line;
}

std::optional<Progress> parse_mark(const std::string& text) {
  Progress progress;
  std::istringstream fields(text);
  if (!(fields >> progress.position) || progress.position < 0) return std::nullopt;
  fields >> progress.language;
  if (progress.language == no_language) progress.language.clear();
  for (int token = 0; fields >> token;) progress.context.push_back(token);
  return progress;
}

// The last mark before any damage.
std::optional<Mark> last_mark(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string line;
  std::getline(file, line);
  std::optional<Mark> last;
  try {
    while (std::getline(file, line) && !file.eof()) {
      if (line.starts_with("@ ")) {
        const std::optional<Progress> progress = parse_mark(line.substr(2));
        if (!progress) break;
        last = {*progress, static_cast<uint64_t>(file.tellg())};
      } else if (!line.starts_with("! ") && !line.starts_with("= ")) {
        parse_segment(line);
      }
    }
  } catch (const Error&) {
    return last;
  }
  return last;
}

// Whether the log's segments, up to any one of them, make text with this checksum.
bool replays_to(const fs::path& path, Writer& writer, uint64_t checksum) {
  std::ifstream file(path, std::ios::binary);
  uint64_t sum = base::fingerprint({});
  int count = 0;
  try {
    for (std::string line; sum != checksum && std::getline(file, line);) {
      if (!line.starts_with('{')) continue;
      Segment segment = parse_segment(line);
      segment.id = count++;
      sum = base::fingerprint(writer.add(segment), sum);
    }
  } catch (const Error&) {
    return false;
  }
  return sum == checksum;
}

fs::path log_path(const Placement& placement) {
  return placement.folder /
         fmt::format(".harken-resume-{:016x}", base::fingerprint(base::lower_case(placement.stem)));
}

}  // namespace

bool ResumeLog::is_anothers(const Placement& placement, const ResumeKey& key) {
  const std::string line = first_line(log_path(placement));
  return !line.empty() && !line.starts_with(heading_start(key)) && line != version_1_heading(key);
}

bool ResumeLog::is_barred(const Placement& placement) {
  const fs::path path = log_path(placement);
  return is_taken(path) && !std::fstream(path, std::ios::in | std::ios::out).is_open() &&
         is_taken(path);  // Its owner may just have finished.
}

void ResumeLog::discard_if_spent(const Placement& placement) {
  const fs::path path = log_path(placement);
  if (!is_taken(path) || placement.has_drafts()) return;
  try {
    base::File file(path, base::File::Mode::update, or_here(placement.folder));
    std::error_code ignored;
    if (file.try_lock() && !placement.has_drafts()) fs::remove(path, ignored);
  } catch (const Error&) {
    return;  // A finished folder may be read-only.
  }
}

ResumeLog::ResumeLog(Placement placement, const std::atomic<bool>* cancel)
    : placement_(std::move(placement)), path_(log_path(placement_)) {
  base::Readers readers = base::Readers::of(path_);
  for (const auto& [format, of_output] : placement_.readers) readers = readers & of_output;
  // The owner removes the file before it lets go, so a lock is worth nothing until the file is seen
  // to be still there.
  while (!file_.emplace(path_, base::File::Mode::update, or_here(placement_.folder), readers)
              .try_lock() ||
         !is_taken(path_)) {
    stop_if(cancel);
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
}

ResumeLog::~ResumeLog() {
  std::error_code ignored;
  if (!resumable_ && !placement_.has_drafts()) fs::remove(path_, ignored);
}

std::optional<Progress> ResumeLog::replay(const ResumeKey& key, const Observer& observer) {
  const std::string found = first_line(path_);
  const bool is_version_1 = found == version_1_heading(key);
  std::optional<Mark> mark =
      is_version_1 || found == heading(key) ? last_mark(path_) : std::nullopt;
  resumable_ = mark.has_value();
  file_->resize(mark ? mark->end : 0);
  if (!mark) {
    append(*file_, heading(key) + '\n');
    return std::nullopt;
  }
  if (is_version_1) {
    std::ifstream old(path_, std::ios::binary);
    old.ignore(std::ssize(found));
    const std::string migrated =
        heading(key) + std::string(std::istreambuf_iterator<char>(old), {});
    file_->write_at(0, std::as_bytes(std::span(migrated)));
  }
  std::ifstream file(path_, std::ios::binary);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with('{')) observer.on_segment(parse_segment(line));
    if (line.starts_with("! ")) observer.on_warning(line.substr(2));
  }
  return mark->progress;
}

bool ResumeLog::knows_draft(Format format, uint64_t checksum, const OutputOptions& options) const {
  if (checksum == base::fingerprint({})) return true;
  if (first_line(path_).starts_with("harken-resume 1 ")) {
    return replays_to(path_, *make_writer(format, options), checksum);
  }
  const std::string wanted = draft_line(format, checksum);
  std::ifstream file(path_, std::ios::binary);
  for (std::string line; std::getline(file, line);) {
    if (line == wanted) return true;
  }
  return false;
}

void ResumeLog::add_draft(Format format, uint64_t checksum) {
  append(*file_, draft_line(format, checksum) + '\n');
}

void ResumeLog::add(const Segment& segment) { append(*file_, segment_json(segment) + '\n'); }

void ResumeLog::add_warning(const std::string& warning) { append(*file_, "! " + warning + '\n'); }

void ResumeLog::mark(const Progress& progress) {
  std::string line = fmt::format("@ {} {}", progress.position,
                                 progress.language.empty() ? no_language : progress.language);
  for (const int token : progress.context) line += fmt::format(" {}", token);
  append(*file_, line + '\n');
  resumable_ = true;
}

}  // namespace harken::archive
