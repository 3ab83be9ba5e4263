// TranscribeOptions::clip_timestamps. The recording is read once, from the first clip to the last,
// and what lies between them is silenced. So streams and resumed jobs need nothing special.
#pragma once

#include "audio/block.h"
#include "harken/options.h"

namespace harken::pipeline {

// Moves the start and the end inwards, to the first and the last clip.
void narrow_to_clips(TranscribeOptions& options);

// `channels` begin `offset` samples after the options' start.
void silence_between_clips(const TranscribeOptions& options, size_t offset,
                           audio::Channels& channels);

}  // namespace harken::pipeline
