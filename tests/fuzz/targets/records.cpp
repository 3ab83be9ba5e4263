// The files that Harken keeps for itself. The first byte says which the rest is: a journal, a
// resume log, a saved transcript, the tuning cache's file, or the table within that.
#include <fmt/core.h>

#include "archive/journal.h"
#include "archive/resume_log.h"
#include "core/system.h"
#include "core/tuning.h"
#include "fuzz.h"
#include "harken/output.h"

namespace harken::fuzz {
namespace {

void read_journal(std::string_view bytes) {
  save(".harken-journal", bytes);
  may_refuse(ErrorCode::io, [&] {
    const std::string file = "new.txt";
    const std::string name = "new" + std::string(bytes.substr(0, 12));
    save(file, "text");
    archive::Journal written(scratch());
    archive::Journal::Hold(written, {}).add({file, name, {"1 2"}, {3}, 4});
    const archive::Journal journal(scratch());
    const archive::Record* record = journal.find(file);
    require(record != nullptr && record->source == name && record->checksum == 4,
            "a new record survives whatever came before it");
  });
}

void read_resume_log(std::string_view bytes) {
  const archive::Placement placement{scratch(), "a"};
  const archive::ResumeKey key{.recording = 2, .recipe = 3, .of_version_1 = 1};
  const Observer observer{.on_segment = [](const Segment&) {},
                          .on_warning = [](const std::string&) {}};
  save(fmt::format(".harken-resume-{:016x}", base::fingerprint("a")), bytes);
  {
    archive::ResumeLog log(placement);
    const auto progress = log.replay(key, observer);
    require(!progress || progress->position >= 0, "a position is a time");
    log.mark({.position = 7, .language = "de"});
  }
  const auto progress = archive::ResumeLog(placement).replay(key, observer);
  require(progress && progress->position == 7, "a new mark survives whatever came before it");
}

void read_transcript(std::string_view bytes) {
  may_refuse(ErrorCode::bad_input, [&] {
    const Transcript transcript = parse_transcript(bytes);
    for (const Format format : all_formats()) render(transcript, format, {.highlight_words = true});
    render(transcript, Format::vtt, {{.max_reading_speed = 17, .min_gap = 0.08, .offset = -1}});
  });
}

void read_tuning(std::string_view bytes, bool whole_file) {
  const kernels::DeviceInfo device;
  kernels::write_cached("tuning", kernels::device_key(device), bytes);
  if (whole_file) {
    save(std::filesystem::directory_iterator(scratch() / "tuning")->path(), bytes);
  }
  const std::vector<kernels::Step> unit{{kernels::LayerNorm{}}};
  kernels::Tuning().record(device, unit, "best");
  require(kernels::Tuning().winner(device, unit) == "best",
          "a new winner survives whatever came before it");
}

}  // namespace

void run(std::string_view input) {
  if (input.empty()) return;
  const char kind = input.front();
  input.remove_prefix(1);
  if (kind == 'j') read_journal(input);
  if (kind == 'r') read_resume_log(input);
  if (kind == 's') read_transcript(input);
  if (kind == 'c' || kind == 't') read_tuning(input, kind == 'c');
}

}  // namespace harken::fuzz
