// Fingerprints of all that decides an output besides its recording, for journals and resume logs.
#pragma once

#include "archive/recording.h"

namespace harken::archive {

struct Recipe {
  uint64_t typed = 0;  // With the model as it was typed, or left out.
  uint64_t exact = 0;  // With what the model's files hold. 0 where that is not known.

  // A model that is not at hand, or was not named, is known by its name alone.
  [[nodiscard]] bool matches(const Recipe& other) const {
    return exact != 0 && other.exact != 0 ? exact == other.exact : typed == other.typed;
  }
  bool operator==(const Recipe&) const = default;
};

struct ResumeKey {
  uint64_t recording = 0;
  uint64_t recipe = 0;
  uint64_t of_version_1 = 0;  // Stands for both.
};

// The request's, with word times when one of `formats` is better for them.
TranscribeOptions options_for(const Request& request, std::span<const Format> formats);

class Recipes {
 public:
  explicit Recipes(const Request& request) : request_(request) { identify_model(); }

  // Looks at the model's files again, as after a download.
  void identify_model();

  [[nodiscard]] Recipe of(Format format) const;
  [[nodiscard]] ResumeKey resume_key(const Recording& recording,
                                     std::span<const Format> formats) const;

 private:
  [[nodiscard]] Recipe of(const std::string& options) const;

  const Request& request_;
  std::string model_;  // The digests of its files.
};

}  // namespace harken::archive
