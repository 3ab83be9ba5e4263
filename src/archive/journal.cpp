#include "archive/journal.h"

#include <fmt/core.h>

#include <chrono>
#include <fstream>
#include <nlohmann/json.hpp>
#include <optional>
#include <thread>

#ifndef _WIN32
#include <unistd.h>
#endif

namespace harken::archive {
namespace {

constexpr int journal_version = 2;
constexpr const char* journal_name = ".harken-journal";

// File names are any bytes, and JSON holds only UTF-8.
std::string percent_encoded(std::string_view name) {
  std::string text;
  for (const unsigned char byte : name) {
    text += byte == '%' || byte > 0x7F ? fmt::format("%{:02X}", byte) : std::string(1, char(byte));
  }
  return text;
}

uint64_t name_key(const std::string& file) { return base::fingerprint(base::lower_case(file)); }

// Each user writes to annexes of their own, one for each circle of readers.
std::string annex_name(const base::Readers& readers) {
  std::string name = journal_name;
#ifndef _WIN32
  name += fmt::format("-{}", geteuid());
#endif
  return name +
         (readers.circle == base::Readers::Circle::group ? fmt::format("-{}", readers.group) : "");
}

// The line that `pointer` stands for. Empty if it is gone, or is not for this user.
std::string annexed_line(const nlohmann::json& pointer, const fs::path& journal) {
  const fs::path annex =
      journal.parent_path() / base::text_path(pointer.at("annex").get<std::string>()).filename();
  if (file_stamp(annex).empty() || !pointer.at("at").is_number_unsigned()) return {};
  std::ifstream file(annex, std::ios::binary);
  file.seekg(pointer.at("at").get<std::streamoff>());
  std::string line;
  std::getline(file, line);
  return pointer.at("checksum") == base::fingerprint(line + '\n') ? line : "";
}

// Whatever the umask, a new journal is open to those with whom its folder is shared.
void share_as_folder(const fs::path& journal) {
  using fs::perms;
  std::error_code error;
  const perms folder = fs::status(journal.parent_path(), error).permissions();
  const auto has = [folder](perms bits) { return (folder & bits) == bits; };
  if (error || has(perms::sticky_bit)) return;
  perms added = perms::none;
  if (has(perms::others_write)) added |= perms::others_read | perms::others_write;
  if (has(perms::others_write) || has(perms::group_write | perms::set_gid)) {
    added |= perms::group_read | perms::group_write;
  }
  if (added != perms::none) fs::permissions(journal, added, fs::perm_options::add, error);
}

// A line that is damaged, or was torn by a crash, reads as nothing.
std::optional<Record> parse_record(const std::string& line, const fs::path& journal) {
  try {
    auto object = nlohmann::json::parse(line);
    if (object.at("version").get<double>() > journal_version) {
      throw Error(ErrorCode::io, fmt::format("{} is from a newer release of Harken; upgrade, or "
                                             "choose another --output-dir",
                                             base::path_text(journal)));
    }
    if (object.contains("annex")) object = nlohmann::json::parse(annexed_line(object, journal));
    const auto text = [&](const char* key) { return base::percent_decoded(object.value(key, "")); };
    // The library would convert a number of another kind, whatever its size.
    bool sound = true;
    const auto number = [&](const nlohmann::json& value) {
      sound = sound && value.is_number_unsigned();
      return sound ? value.get<uint64_t>() : 0;
    };
    const auto digest = [&](const char* key) {
      return object.contains(key) ? number(object.at(key)) : 0;
    };
    Record record{.file = base::percent_decoded(object.at("file").get<std::string>()),
                  .source = base::percent_decoded(object.at("source").get<std::string>()),
                  .recording = {object.at("stamp"), digest("sample"), digest("whole")},
                  .recipe = {number(object.at("recipe")), digest("exact_recipe")},
                  .checksum = number(object.at("checksum")),
                  .incomplete = object.value("incomplete", false),
                  .doubt = text("doubt"),
                  .transcript = text("transcript"),
                  .landmarks = {.duration = object.value("duration", 0.0)},
                  .part = {text("excerpt")},
                  .edition = digest("edition")};
    if (object.contains("track")) record.part.track = static_cast<int>(digest("track"));
    for (const auto& state : object.value("corrections", nlohmann::json::array())) {
      record.corrections.push_back(number(state));
    }
    for (const auto& mark : object.value("landmarks", nlohmann::json::array())) {
      record.landmarks.marks.push_back(number(mark));
    }
    return sound ? std::optional(std::move(record)) : std::nullopt;
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

// Version 1's `format` left no mark but a second line that differs from the first in its checksum
// alone. Such a file may hold corrections.
void infer_corrections(Record& record, const Record& before) {
  const bool version_1 = record.edition == 0 && record.recording.sample == 0;
  if (!version_1 || !record.transcript.empty() || record.source.empty() ||
      record.source != before.source || record.recording != before.recording ||
      record.recipe != before.recipe) {
    return;
  }
  record.corrections =
      record.checksum == before.checksum ? before.corrections : std::vector{record.checksum};
}

std::string record_line(const Record& record) {
  nlohmann::json object = {{"version", journal_version},
                           {"file", percent_encoded(record.file)},
                           {"source", percent_encoded(record.source)},
                           {"stamp", record.recording.stamp},
                           {"sample", record.recording.sample},
                           {"whole", record.recording.whole},
                           {"recipe", record.recipe.typed},
                           {"exact_recipe", record.recipe.exact},
                           {"checksum", record.checksum},
                           {"incomplete", record.incomplete},
                           {"doubt", percent_encoded(record.doubt)},
                           {"transcript", percent_encoded(record.transcript)},
                           {"landmarks", record.landmarks.marks},
                           {"duration", record.landmarks.duration},
                           {"excerpt", percent_encoded(record.part.excerpt)},
                           {"edition", record.edition},
                           {"corrections", record.corrections}};
  if (record.part.track) object["track"] = *record.part.track;
  return object.dump() + '\n';
}

}  // namespace

Journal::Hold::Hold(Journal& journal, const base::Readers& readers)
    : journal_(journal),
      readers_(readers),
      file_(journal.path(), base::File::Mode::update, journal.path()) {
  if (file_.size() == 0) share_as_folder(journal.path());
  while (!file_.try_lock()) {
    stop_if(journal.cancel_);
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  if (file_.size() < journal_.read_bytes_) journal_.read_bytes_ = 0;  // Someone removed it.
  journal_.refresh();
}

void Journal::Hold::add(const Record& record, const base::Readers& readers) {
  std::string line = record_line(record);
  if (const base::Readers allowed = readers & readers_;
      allowed.circle != base::Readers::Circle::everyone) {
    const std::string name = annex_name(allowed);
    base::File annex(journal_.folder_ / name, base::File::Mode::update, journal_.folder_ / name,
                     allowed);
    const nlohmann::json pointer = {{"version", journal_version},
                                    {"annex", name},
                                    {"at", annex.size()},
                                    {"checksum", base::fingerprint(line)}};
    append(annex, line);
    line = pointer.dump() + '\n';
  }
  const bool torn = file_.size() != journal_.read_bytes_;
  append(file_, (torn ? "\n" : "") + line);
  journal_.refresh();
}

fs::path Journal::path() const { return folder_ / journal_name; }

void Journal::refresh() {
  const fs::path journal = path();
  std::ifstream file(journal, std::ios::binary);
  file.seekg(static_cast<std::streamoff>(read_bytes_));
  for (std::string line; std::getline(file, line) && !file.eof(); read_bytes_ += line.size() + 1) {
    std::optional<Record> record = parse_record(line, journal);
    if (!record) continue;
    Record* kept = &by_file_[name_key(record->file)];
    infer_corrections(*record, *kept);
    *kept = std::move(*record);
    if (kept->source.empty() || kept->recording.stamp.empty()) continue;  // Nobody asks for those.
    std::vector<const Record*>& siblings = by_source_[base::fingerprint(kept->source)];
    std::erase(siblings, kept);
    siblings.insert(siblings.begin(), kept);
  }
}

bool Journal::is_there(const Record& record) const {
  return is_taken(folder_ / base::text_path(record.file));
}

const Record* Journal::find(const std::string& file) const {
  const auto found = by_file_.find(name_key(file));
  return found != by_file_.end() && is_there(found->second) ? &found->second : nullptr;
}

std::vector<const Record*> Journal::made_from(const std::string& source) const {
  const auto found = by_source_.find(base::fingerprint(source));
  if (found == by_source_.end()) return {};
  std::vector<const Record*> records = found->second;
  std::erase_if(records, [&](const Record* record) {
    return record->source != source || !is_there(*record);
  });
  return records;
}

std::string Journal::key_of(const fs::path& location) const {
  const fs::path relative = location.lexically_relative(folder_);
  return base::path_text(relative.empty() ? location : relative);
}

}  // namespace harken::archive
