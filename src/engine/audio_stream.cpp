#include "harken/audio_stream.h"

#include "audio/reader.h"
#include "models/silero/detector.h"

namespace harken {

void stream_audio(const AudioInput& input, const TranscribeOptions& options,
                  const std::function<void(std::span<const float>)>& take) {
  constexpr double patience = 0.05;
  const std::string code = options.language.substr(0, options.language.find('-'));
  audio::AudioReader reader(input,
                            {.track = options.track, .channel = options.channel, .language = code},
                            silero::make_detector);
  for (bool last = false; !last;) {
    while (!reader.ready(patience)) take({});
    const audio::AudioBlock block = reader.read();
    if (!block.channels.empty()) take(block.channels.front());
    last = block.last;
  }
}

}  // namespace harken
