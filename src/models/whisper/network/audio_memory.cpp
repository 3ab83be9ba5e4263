#include "models/whisper/network/audio_memory.h"

namespace harken::whisper {
namespace {

kernels::MemorySpec for_greedy(kernels::MemorySpec spec, int64_t slots) {
  spec.run = 1;
  spec.slots = slots;
  return spec;
}

// Whether the device would fold for this many greedy windows, and does not for `spec`. It shows in
// the bytes, since a folded slot is always the smaller.
bool folding_gains(const kernels::Device& device, const kernels::MemorySpec& spec,
                   int64_t windows) {
  return device.bytes_per_slot(for_greedy(spec, windows)) < device.bytes_per_slot(spec);
}

}  // namespace

AudioMemory::AudioMemory(const kernels::Device& device, const kernels::MemorySpec& spec)
    : usual(device.memory(spec)), slots(spec.slots) {
  if (!folding_gains(device, spec, spec.slots)) return;
  folded = device.memory(for_greedy(spec, spec.slots));
  while (!folding_gains(device, spec, fewest_folded)) ++fewest_folded;
}

size_t AudioMemory::bytes_per_slot(const kernels::Device& device, const kernels::MemorySpec& spec) {
  const bool both = folding_gains(device, spec, spec.slots);
  return device.bytes_per_slot(spec) +
         (both ? device.bytes_per_slot(for_greedy(spec, spec.slots)) : 0);
}

}  // namespace harken::whisper
