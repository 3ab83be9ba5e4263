// Finds the files within one that was made with `cat`. Ogg's are in ogg_layout.h.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "audio/bytes.h"

namespace harken {

// An AIFF or WAV file opens with its length, which libsndfile silently cuts to what is there. This
// adds the starts of any files that were joined on, and returns whether the last one is whole.
bool follow_lengths(Bytes& bytes, std::vector<uint64_t>& starts);

// FLAC and CAF state no length, so this searches for the next header from `position` on.
std::optional<uint64_t> find_flac_or_caf(Bytes& bytes, uint64_t position);

// Whether a second MP4 or M4A file follows the first. ffmpeg ignores it without a word.
bool is_joined_mp4(Bytes& bytes);

}  // namespace harken
