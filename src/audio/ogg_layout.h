#pragma once

#include <cstdint>
#include <vector>

#include "audio/bytes.h"

namespace harken {

// What a walk over every page of an Ogg file finds.
struct OggLayout {
  std::vector<uint64_t> link_starts;  // More than one where files were joined.
  bool multiplexed = false;           // Streams run side by side: video, or several tracks.
  bool damaged = false;
  bool cut_short = false;
};

OggLayout scan_ogg(Bytes& bytes);

}  // namespace harken
