#include "models/whisper/files/vocabulary.h"

#include <array>
#include <nlohmann/json.hpp>
#include <sstream>

#include "base/files.h"
#include "base/text_file.h"
#include "checkpoint/bad_model.h"
#include "checkpoint/foreign.h"
#include "checkpoint/limits.h"
#include "models/whisper/files/folder.h"

namespace harken::whisper {
namespace {

using nlohmann::json;

// These files write a byte that prints as the Latin-1 character of that number, and the others, in
// order, as the characters from U+0100 on.
constexpr bool prints(int byte) {
  return (byte > ' ' && byte < 0x7f) || (byte > 0xa0 && byte != 0xad);
}

constexpr auto unprintable_bytes = [] {
  std::array<char, 68> bytes{};
  size_t count = 0;
  for (int byte = 0; byte < 256; ++byte) {
    if (!prints(byte)) bytes[count++] = static_cast<char>(byte);
  }
  return bytes;
}();

// False for a character that stands for no byte.
bool unspell(std::string_view spelt, std::string& bytes) {
  while (!spelt.empty()) {
    const auto [character, length] = base::first_code_point(spelt);
    if (character < 0 || character >= 256 + std::ssize(unprintable_bytes)) return false;
    bytes += character < 256 ? static_cast<char>(character) : unprintable_bytes[character - 256];
    spelt.remove_prefix(length);
  }
  return true;
}

// Takes the table from the parser's events, since a tree of it would take several times as long.
// The table is the whole file, or else the object "vocab" within "model". A file that is a list
// has the tokens in order, with the special ones last.
class TableReader {
 public:
  explicit TableReader(bool whole_file) : whole_file_(whole_file) {}

  std::vector<std::string> pieces;
  size_t count = 0;
  bool finished = false;

  bool start_object(size_t /*size*/) {
    if (within_) return false;
    within_ = whole_file_ || (depth_ == 2 && key_ == "vocab");
    ++depth_;
    return true;
  }
  bool end_object() {
    --depth_;
    finished = within_;
    return !finished;
  }
  bool key(std::string& text) {
    key_ = text;
    return true;
  }
  bool number_unsigned(uint64_t id) {
    if (!within_ || (key_.starts_with("<|") && key_.ends_with("|>"))) return true;
    if (id >= checkpoint::model_limits::vocabulary ||
        key_.size() > checkpoint::model_limits::token_bytes)
      return false;
    if (id >= pieces.size()) pieces.resize(id + 1);
    ++count;
    return pieces[id].empty() && unspell(key_, pieces[id]);
  }

  bool null() { return !within_; }
  bool boolean(bool /*value*/) { return !within_; }
  bool number_integer(int64_t /*value*/) { return !within_; }
  bool number_float(double /*value*/, const std::string& /*text*/) { return !within_; }
  bool string(std::string& text) {
    if (!listed_) return !within_;
    finished = text == "<|endoftext|>";
    key_ = text;
    return !finished && number_unsigned(count);
  }
  bool binary(json::binary_t& /*bytes*/) { return !within_; }
  bool start_array(size_t /*size*/) {
    if (within_) return false;
    within_ = listed_ = depth_ == 0;
    return true;
  }
  bool end_array() { return !within_; }
  bool parse_error(size_t /*at*/, const std::string& /*token*/, const json::exception& /*error*/) {
    return false;
  }

 private:
  bool whole_file_;
  bool within_ = false;
  bool listed_ = false;
  int depth_ = 0;
  std::string key_;
};

// A token on each line. One of Whisper's is empty, so blank lines count.
void read_lines(const std::string& text, TableReader& reader) {
  std::istringstream lines(text);
  reader.start_array(0);
  for (std::string line; std::getline(lines, line);) {
    if (line.ends_with('\r')) line.pop_back();
    if (!reader.string(line)) return;
  }
}

}  // namespace

std::vector<std::string> read_vocabulary(const std::filesystem::path& path) {
  const std::string source = base::path_text(path);
  const base::MappedFile file(path);
  if (file.bytes().size() > checkpoint::model_limits::vocabulary_file_bytes) {
    checkpoint::bad_model("{} is larger than the limit of {} bytes", source,
                          checkpoint::model_limits::vocabulary_file_bytes);
  }
  TableReader reader(path.filename() == folder_files::vocabulary);
  if (path.filename() == folder_files::token_lines) {
    read_lines(checkpoint::saved_text(file.bytes(), source), reader);
  } else {
    json::sax_parse(checkpoint::json_text(file.bytes(), source), &reader);
  }
  if (!reader.finished || reader.count != reader.pieces.size()) {
    checkpoint::bad_model(
        "{} is damaged or truncated: it holds no whole table of byte-level tokens", source);
  }
  return std::move(reader.pieces);
}

std::vector<std::string> byte_tokens() {
  std::vector<std::string> tokens;
  for (int byte = 0; byte < 256; ++byte) {
    if (prints(byte)) tokens.emplace_back(1, static_cast<char>(byte));
  }
  for (const char byte : unprintable_bytes) tokens.emplace_back(1, byte);
  return tokens;
}

}  // namespace harken::whisper
