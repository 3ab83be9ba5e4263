#include "archive/delivery.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <fstream>

#include "base/messages.h"

namespace harken::archive {
namespace {

constexpr size_t max_stem_bytes = 250;  // File systems allow names of 255.

// Cuts between characters.
std::string shortened(std::string text, size_t bytes) {
  return text.erase(base::character_start(text, bytes));
}

}  // namespace

bool Target::is_open() const {
  if (!is_taken(path)) return true;
  std::error_code ignored;
  if ((fs::status(path, ignored).permissions() & fs::perms::owner_write) == fs::perms::none) {
    return false;
  }
  if (!given_up.empty() && file_stamp(path) == given_up) return std::ifstream(path).is_open();
  return holds_ours();
}

bool Target::holds_ours() const {
  std::error_code ignored;
  return ours && fs::is_regular_file(fs::symlink_status(path, ignored)) &&
         file_fingerprint(path) == *ours;
}

fs::path deliver(const Delivery& delivery) {
  std::optional<Journal::Hold> hold;
  if (delivery.journal) {
    hold.emplace(*delivery.journal, delivery.readers & base::Readers::of(delivery.draft));
  }
  base::limit_readers(delivery.draft, delivery.readers);
  for (size_t choice = 0;; ++choice) {
    Target target = delivery.choose(choice);
    target.record.file = base::path_text(target.path.filename());
    // In these orders, a crash never makes an old file pass for the new one, nor a new one for the
    // user's.
    if (!is_taken(target.path)) {
      if (hold) hold->add(target.record);
      if (base::move_to_free_name(delivery.draft, target.path)) return target.path;
      if (hold) hold->add({.file = target.record.file});
    } else if (target.is_open()) {
      base::limit_readers(delivery.draft, delivery.readers & base::Readers::of(target.path));
      base::replace_file(delivery.draft, target.path);
      if (hold) hold->add(target.record, base::Readers::of(target.path));
      return target.path;
    }
  }
}

fs::path deliver_text(std::string_view text, Delivery delivery) {
  const fs::path wanted = delivery.draft;
  const Scratch draft(base::temporary_beside(wanted));
  base::File file(draft.path, base::File::Mode::create, wanted,
                  delivery.readers & base::Readers::of(wanted));
  append(file, text);
  file.sync();
  file.close();
  delivery.draft = draft.path;
  return deliver(delivery);
}

std::string stem_choice(const std::string& file_name, size_t choice) {
  const std::string stem =
      choice == 0 ? base::path_text(base::text_path(file_name).stem()) : file_name;
  const std::string suffix = choice < 2 ? "" : fmt::format(".{}", choice);
  return shortened(stem, max_stem_bytes - suffix.size()) + suffix;
}

bool is_stem_choice(const std::string& file_name, const std::string& stem) {
  size_t number = 0;
  const std::string_view last = std::string_view(stem).substr(stem.rfind('.') + 1);
  std::from_chars(last.data(), last.data() + last.size(), number);
  return std::ranges::any_of(std::array<size_t, 3>{0, 1, number}, [&](size_t choice) {
    return base::lower_case(stem_choice(file_name, choice)) == base::lower_case(stem);
  });
}

void check_file_name(const Outputs& outputs, size_t sources) {
  if (outputs.file_name.empty()) return;
  const fs::path name = base::text_path(outputs.file_name);
  const bool suits = sources <= 1 && !name.has_parent_path() && outputs.formats.size() == 1 &&
                     base::lower_case(base::path_text(name.extension())) ==
                         fmt::format(".{}", format_name(outputs.formats.front()));
  base::require(suits, "an output's own name is for one input, in the one format of its extension");
}

NamedOutput::NamedOutput(fs::path its_path, bool overwrite)
    : path(std::move(its_path)), given_up(overwrite ? file_stamp(path) : "") {
  if (std::error_code ignored; !path.has_filename() || fs::is_directory(path, ignored)) {
    throw Error(ErrorCode::io, base::path_text(path) + " is a folder; name a file");
  }
  if (is_taken(path) && !fs::is_regular_file(fs::symlink_status(path))) {
    throw Error(ErrorCode::io, base::path_text(path) + " is not a regular file; name another");
  }
}

fs::path numbered(const fs::path& path, size_t choice) {
  if (choice == 0) return path;
  const std::string ending = fmt::format(".{}{}", choice + 1, base::path_text(path.extension()));
  const size_t room = max_stem_bytes - std::min(ending.size(), max_stem_bytes);
  return path.parent_path() /
         base::text_path(shortened(base::path_text(path.stem()), room) + ending);
}

Target named_target(const NamedOutput& output, size_t choice) {
  return {.path = numbered(output.path, choice), .given_up = choice == 0 ? output.given_up : ""};
}

OutputOptions naming(const fs::path& file, OutputOptions options) {
  if (options.recording.empty()) options.recording = base::path_text(file.stem());
  if (!options.on_warning) return options;
  options.on_warning = [file, warn = options.on_warning](const std::string& text) {
    warn(base::path_text(file) + ": " + text);
  };
  return options;
}

uint64_t file_fingerprint(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::array<char, 65536> block;
  uint64_t sum = base::fingerprint({});
  while (file) {
    file.read(block.data(), block.size());
    sum = base::fingerprint({block.data(), static_cast<size_t>(file.gcount())}, sum);
  }
  return file.eof() ? sum : 0;
}

}  // namespace harken::archive
