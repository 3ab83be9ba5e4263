// TranscribeOptions::clip_timestamps. The recording is read once, from the first clip to the last,
// and what lies between them is silenced. So streams and resumed jobs need nothing special.
#pragma once

#include "audio/block.h"
#include "runtime/heard.h"

namespace harken::pipeline {

// Moves the start and the end inwards, to the first and the last clip.
void narrow_to_clips(TranscribeOptions& options);

// The clip that holds `time`, or else the next one. The last has no end.
runtime::Span clip_at(const TranscribeOptions& options, double time);

// `channels` begin `offset` samples after the options' start.
void silence_between_clips(const TranscribeOptions& options, size_t offset,
                           audio::Channels& channels);

}  // namespace harken::pipeline
