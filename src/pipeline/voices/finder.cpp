#include "pipeline/voices/finder.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "audio/reader.h"
#include "pipeline/clips.h"
#include "pipeline/voices/turns.h"

namespace harken::pipeline::voices {
namespace {

constexpr int sample_seconds = 60;

// A long recording holds two batches of audio while it is heard, so only a few are heard at once.
class Place {
 public:
  explicit Place(const Finder& finder) : places_(finder.networks.long_recordings) {
    while (!places_.try_acquire_for(std::chrono::milliseconds(20))) finder.attend();
  }
  Place(const Place&) = delete;
  Place& operator=(const Place&) = delete;
  ~Place() { places_.release(); }

 private:
  std::counting_semaphore<>& places_;
};

Evidence listen(const Finder& finder, const AudioInput& input, const TranscribeOptions& options) {
  audio::AudioReader reader(input,
                            {.start = options.start,
                             .end = options.end,
                             .track = options.track,
                             .channel = options.channel,
                             .language = finder.language},
                            finder.make_detector);
  std::optional<Place> place;
  Listener listener(finder.networks, finder.attend);
  size_t count = 0;
  for (bool last = false; !last;) {
    for (finder.attend(); !reader.ready(0.02);) finder.attend();
    audio::AudioBlock block = reader.read();
    silence_between_clips(options, count, block.channels);
    count += block.channels[0].size();
    if (!place && count > size_t{sample_seconds} * sample_rate) place.emplace(finder);
    listener.add(block.channels[0]);
    last = block.last;
  }
  return listener.finish();
}

// That of whoever speaks the most.
Voice voice_of(const Finder& finder, const KnownSpeaker& known) {
  try {
    const Evidence evidence = listen(finder, EncodedAudio{std::as_bytes(std::span(*known.sample))},
                                     {.end = sample_seconds});
    const std::vector<Cluster> clusters = cluster(evidence.clips, 1, most_speakers);
    if (clusters.empty()) audio::refuse("no speech was found in it");
    return std::ranges::max(clusters, {}, &Cluster::seconds).voice;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::bad_input) throw;
    audio::refuse("the sample of {}: {}", known.name, error.what());
  }
}

}  // namespace

Found Finder::find(const AudioInput& input) const {
  std::vector<Voice> known;
  known.reserve(options.known_speakers.size());
  for (const KnownSpeaker& speaker : options.known_speakers)
    known.push_back(voice_of(*this, speaker));
  TranscribeOptions narrowed = options;
  narrow_to_clips(narrowed);
  const Evidence evidence = listen(*this, input, narrowed);
  const std::vector<Cluster> clusters = cluster(evidence.clips, options.min_speakers.value_or(1),
                                                options.max_speakers.value_or(most_speakers));

  // Two samples may have one name, and then two clusters are one speaker.
  std::vector<Cluster> speakers;
  std::vector<std::string> names;
  const std::vector<int> matches = match(clusters, known);
  for (size_t i = 0; i < clusters.size(); ++i) {
    const std::string name = matches[i] < 0 ? "" : options.known_speakers[matches[i]].name;
    if (const auto same = std::ranges::find(names, name); !name.empty() && same != names.end()) {
      speakers[same - names.begin()].add(clusters[i]);
    } else {
      speakers.push_back(clusters[i]);
      names.push_back(name);
    }
  }
  if (names.empty()) names.emplace_back();
  const auto is_given = [&](const std::string& name) {
    return std::ranges::count(options.known_speakers, name, &KnownSpeaker::name) > 0;
  };

  const auto on_clock = [&](double time) {
    return std::floor(1000 * (narrowed.start + time)) / 1000;
  };
  Found found;
  int number = 0;
  for (const Turn& turn : find_turns(evidence, speakers)) {
    std::string& name = names[turn.speaker];
    if (name.empty()) {
      for (name = numbered(++number); is_given(name);) name = numbered(++number);
    }
    found.turns.push_back({on_clock(turn.span.start), on_clock(turn.span.end), name});
  }
  for (const KnownSpeaker& speaker : options.known_speakers) {
    const Voice& voice = known[&speaker - options.known_speakers.data()];
    const bool matched = std::ranges::count(match(clusters, {&voice, 1}), 0) > 0;
    const std::string warning =
        fmt::format("nobody{} sounds like the sample of {}", matched ? " else" : "", speaker.name);
    if (std::ranges::count(names, speaker.name) == 0 &&
        std::ranges::count(found.warnings, warning) == 0)
      found.warnings.push_back(warning);
  }
  if (!clusters.empty() && std::ssize(clusters) < options.min_speakers.value_or(1)) {
    found.warnings.push_back(fmt::format("there is too little speech to tell {} voices apart",
                                         options.min_speakers.value_or(1)));
  }
  return found;
}

}  // namespace harken::pipeline::voices
