// Tells recordings apart by what they hold. A recorder reuses names, and its clock may stand still.
#pragma once

#include <optional>
#include <string>

#include "archive/sources.h"

namespace harken::archive {

// Which of a file's speech is meant. Each part has outputs of its own.
struct Part {
  std::string excerpt;       // Its channel and times. Empty for the whole.
  std::optional<int> track;  // Unless there is only one, or the decoder has yet to choose.

  static Part asked_by(const TranscribeOptions& options);
  bool operator==(const Part&) const = default;
};

// A source as it is now. It is read only when a digest is first needed. A stream is unlike any
// other, and has a random sample.
class Recording {
 public:
  explicit Recording(const Source& its_source, Part its_part = {});

  [[nodiscard]] const std::string& stamp() const { return stamp_; }
  [[nodiscard]] uint64_t sample() const;
  [[nodiscard]] Identity identity() const { return {stamp_, sample(), whole()}; }

  // Version 1 journals have only stamps, which are taken at their word.
  [[nodiscard]] bool is(const Identity& known) const;
  // What to remember in place of `known`, which it is.
  [[nodiscard]] Identity renewed(const Identity& known) const {
    return {stamp_, sample(), known.whole};
  }
  // Whether its file has since come to hold something else.
  [[nodiscard]] bool was_altered() const;

  const Source& source;
  Part part;

 private:
  [[nodiscard]] uint64_t whole() const;

  std::string stamp_;
  mutable std::optional<uint64_t> sample_;
  mutable std::optional<uint64_t> whole_;
};

}  // namespace harken::archive
