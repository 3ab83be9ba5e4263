#include "journal.h"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <chrono>
#include <fstream>
#include <nlohmann/json.hpp>
#include <optional>
#include <thread>

#include "harken/error.h"
#include "terminal.h"
#include "values.h"

namespace harken::cli {
namespace {

constexpr int journal_version = 1;
constexpr const char* journal_name = ".harken-journal";

// File names are any bytes, and JSON holds only UTF-8.
std::string percent_encoded(std::string_view name) {
  std::string text;
  for (const unsigned char byte : name) {
    text += byte == '%' || byte > 0x7F ? fmt::format("%{:02X}", byte) : std::string(1, char(byte));
  }
  return text;
}

std::string percent_decoded(const std::string& text) {
  std::string name;
  for (size_t at = 0; at < text.size(); ++at) {
    auto byte = static_cast<unsigned char>(text[at]);
    if (byte == '%' && at + 2 < text.size()) {
      std::from_chars(&text[at + 1], &text[at + 3], byte, 16);
      at += 2;
    }
    name += static_cast<char>(byte);
  }
  return name;
}

uint64_t name_key(const std::string& file) { return fingerprint(lower_case(file)); }

// A line that is damaged, or was torn by a crash, reads as nothing.
std::optional<Record> parse_record(const std::string& line, const fs::path& journal) {
  try {
    const auto object = nlohmann::json::parse(line);
    if (object.at("version").get<double>() > journal_version) {
      throw Error(ErrorCode::io, fmt::format("{} is from a newer release of Harken; upgrade, or "
                                             "choose another --output-dir",
                                             path_text(journal)));
    }
    if (!object.at("recipe").is_number_unsigned() || !object.at("checksum").is_number_unsigned()) {
      return std::nullopt;
    }
    return Record{percent_decoded(object.at("file")), percent_decoded(object.at("source")),
                  object.at("stamp"), object.at("recipe"), object.at("checksum")};
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

}  // namespace

void Journal::refresh() {
  const fs::path path = folder_ / journal_name;
  std::ifstream file(path, std::ios::binary);
  file.seekg(static_cast<std::streamoff>(read_bytes_));
  for (std::string line; std::getline(file, line) && !file.eof(); read_bytes_ += line.size() + 1) {
    if (std::optional<Record> record = parse_record(line, path)) {
      by_source_[fingerprint(record->source)] = &(by_file_[name_key(record->file)] = *record);
    }
  }
}

void Journal::add(const Record& record) {
  File file(folder_ / journal_name, File::Mode::update);
  while (!file.try_lock()) {
    stop_if_interrupted();
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  if (file.size() < read_bytes_) read_bytes_ = 0;  // Someone removed it.
  refresh();
  const nlohmann::json object = {{"version", journal_version},
                                 {"file", percent_encoded(record.file)},
                                 {"source", percent_encoded(record.source)},
                                 {"stamp", record.stamp},
                                 {"recipe", record.recipe},
                                 {"checksum", record.checksum}};
  const bool torn = file.size() != read_bytes_;
  append(file, (torn ? "\n" : "") + object.dump() + '\n');
  file.close();
  refresh();
}

const Record* Journal::find(const std::string& file) const {
  const auto found = by_file_.find(name_key(file));
  return found == by_file_.end() ? nullptr : &found->second;
}

const Record* Journal::latest_from(const std::string& source) const {
  const auto found = by_source_.find(fingerprint(source));
  return found != by_source_.end() && found->second->source == source ? found->second : nullptr;
}

bool Journal::unedited(const Record& record) const {
  return file_fingerprint(folder_ / text_path(record.file)) == record.checksum;
}

uint64_t file_fingerprint(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::array<char, 65536> block;
  uint64_t sum = fingerprint({});
  while (file) {
    file.read(block.data(), block.size());
    sum = fingerprint({block.data(), static_cast<size_t>(file.gcount())}, sum);
  }
  return file.eof() ? sum : 0;
}

}  // namespace harken::cli
