#pragma once

#include <cstddef>
#include <vector>

#include "harken/kernels/device.h"

namespace harken::whisper {

// Where encoded windows are kept. Beams are fastest with cached keys and values, which they share,
// and many greedy windows with the folded form. So a model that was loaded for beams may have a
// folded memory as well, and each window goes to the form that suits its request.
//
// The encoder and the decoder share it. Only the one that has a slot touches that slot's entry.
struct AudioMemory {
  struct Holding {
    bool usual = false;
    bool folded = false;
  };

  AudioMemory(const kernels::Device& device, const kernels::MemorySpec& spec);

  // What each slot takes in all its forms.
  static size_t bytes_per_slot(const kernels::Device& device, const kernels::MemorySpec& spec);

  kernels::Memory usual;
  kernels::Memory folded;  // Null where it would gain nothing.
  int fewest_folded = 0;   // The windows in a step from which it is the faster.
  std::vector<Holding> slots;
};

}  // namespace harken::whisper
