#include "audio/ogg_layout.h"

#include <ogg/ogg.h>

#include <cstdlib>
#include <memory>
#include <new>

namespace harken {

OggLayout scan_ogg(Bytes& bytes) {
  constexpr long read_size = 1 << 16;
  ogg_sync_state state;
  ogg_sync_init(&state);
  const std::unique_ptr<ogg_sync_state, decltype(&ogg_sync_clear)> sync(&state, ogg_sync_clear);

  OggLayout layout;
  uint64_t position = bytes.position();
  bool after_first_page = false;
  while (!layout.multiplexed) {
    ogg_page page;
    const long size = ogg_sync_pageseek(sync.get(), &page);  // Negative for bytes skipped.
    if (size == 0) {
      char* room = ogg_sync_buffer(sync.get(), read_size);
      if (room == nullptr) throw std::bad_alloc();
      const size_t count = bytes.take(read_size).copy(room, read_size);
      if (count == 0) break;
      ogg_sync_wrote(sync.get(), static_cast<long>(count));
    } else if (size < 0) {
      layout.damaged |= layout.cut_short || layout.link_starts.empty();
    } else {
      const bool first_page = ogg_page_bos(&page) != 0;
      if (first_page) layout.link_starts.push_back(position);
      layout.multiplexed = first_page && after_first_page;
      after_first_page = first_page;
      layout.cut_short = ogg_page_eos(&page) == 0;
    }
    position += std::abs(size);
  }
  return layout;
}

}  // namespace harken
