#pragma once

#include "harken/kernels/device.h"

namespace harken::whisper {

// Whisper's front end: 25 ms periodic Hann frames every 10 ms, and Slaney's mel filters to 8 kHz.
kernels::Spectrum upload_mel_spectrum(const kernels::Device& device, int bins);

}  // namespace harken::whisper
