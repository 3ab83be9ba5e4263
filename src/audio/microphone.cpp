#include "harken/microphone.h"

#include <fmt/core.h>
#include <portaudio.h>

#include <chrono>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "audio/resampler.h"
#include "base/host.h"
#include "base/text.h"
#include "harken/audio_input.h"
#include "harken/error.h"

namespace harken {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

// Some drivers report no error when a device goes, and simply stop delivering.
constexpr auto silence_means_gone = 2s;

const base::SharedLibrary& library() {
  static const base::SharedLibrary loaded{"libportaudio.so.2",
                                          "libportaudio.2.dylib",
                                          "/opt/homebrew/lib/libportaudio.2.dylib",
                                          "/usr/local/lib/libportaudio.2.dylib",
                                          "libportaudio-2.dll",
                                          "portaudio.dll"};
  if (!loaded) {
    throw Error(ErrorCode::no_device,
                "microphones need PortAudio; install it (libportaudio2 on Debian and Ubuntu)");
  }
  return loaded;
}

#define PORTAUDIO(name) reinterpret_cast<decltype(&(name))>(library().symbol(#name))

void check(PaError error, const std::string& what) {
  if (error >= paNoError) return;
  throw Error(ErrorCode::no_device, fmt::format("{}: {}", what, PORTAUDIO(Pa_GetErrorText)(error)));
}

void ignore_alsa(const char*, int, const char*, int, const char*, ...) {}
void ignore_jack(const char*) {}

// While PortAudio looks for devices, ALSA and JACK complain on standard error of all that is
// absent.
void quieten_sound_systems() {
  static const base::SharedLibrary alsa{"libasound.so.2"};
  static const base::SharedLibrary jack{"libjack.so.0"};
  if (void* set = alsa ? alsa.symbol("snd_lib_error_set_handler") : nullptr) {
    reinterpret_cast<int (*)(decltype(&ignore_alsa))>(set)(ignore_alsa);
  }
  if (void* set = jack ? jack.symbol("jack_set_error_function") : nullptr) {
    reinterpret_cast<void (*)(decltype(&ignore_jack))>(set)(ignore_jack);
  }
}

// PortAudio looks for devices only when it starts.
struct Session {
  Session() {
    quieten_sound_systems();
    check(PORTAUDIO(Pa_Initialize)(), "cannot start the sound system");
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { terminate(); }

  decltype(&Pa_Terminate) terminate = PORTAUDIO(Pa_Terminate);
};

std::vector<std::pair<PaDeviceIndex, MicrophoneInfo>> inputs() {
  std::vector<std::pair<PaDeviceIndex, MicrophoneInfo>> found;
  for (PaDeviceIndex i = 0; i < PORTAUDIO(Pa_GetDeviceCount)(); ++i) {
    if (const PaDeviceInfo* info = PORTAUDIO(Pa_GetDeviceInfo)(i); info->maxInputChannels > 0) {
      found.push_back({i, {info->name, i == PORTAUDIO(Pa_GetDefaultInputDevice)()}});
    }
  }
  return found;
}

PaDeviceIndex choose(const std::string& name) {
  const std::string wanted = base::folded(name);
  std::optional<PaDeviceIndex> partly;
  for (const auto& [index, info] : inputs()) {
    if (wanted.empty() ? info.is_default : base::folded(info.name) == wanted) return index;
    if (!partly && base::folded(info.name).find(wanted) != std::string::npos) partly = index;
  }
  if (partly) return *partly;
  throw Error(ErrorCode::no_device, name.empty()
                                        ? "there is no microphone"
                                        : fmt::format("no microphone is called '{}'", name));
}

}  // namespace

std::vector<MicrophoneInfo> list_microphones() {
  const Session session;
  std::vector<MicrophoneInfo> list;
  for (const auto& [index, info] : inputs()) list.push_back(info);
  return list;
}

struct Microphone::State {
  std::string wanted;
  std::string name;
  audio::Resampler resampler;
  int rate = 0;
  PaStream* stream = nullptr;
  Clock::time_point last_delivery;  // Of samples, or of the silence that stands in for them.
  Clock::time_point next_try;
  std::mutex mutex;
  std::vector<float> captured;
  std::optional<Session> session;  // Ending it closes the stream, so it goes first.

  static int capture(const void* input, void*, unsigned long frames,
                     const PaStreamCallbackTimeInfo*, PaStreamCallbackFlags, void* self) {
    auto& state = *static_cast<State*>(self);
    const auto* samples = static_cast<const float*>(input);
    const std::lock_guard lock(state.mutex);
    if (samples != nullptr) state.captured.insert(state.captured.end(), samples, samples + frames);
    return paContinue;
  }

  void open() {
    session.reset();
    session.emplace();
    const PaDeviceIndex index = choose(wanted);
    const PaDeviceInfo& info = *PORTAUDIO(Pa_GetDeviceInfo)(index);
    name = info.name;
    rate = static_cast<int>(info.defaultSampleRate);
    const PaStreamParameters parameters{index, 1, paFloat32, info.defaultHighInputLatency, nullptr};
    PaStream* opened = nullptr;
    check(PORTAUDIO(Pa_OpenStream)(&opened, &parameters, nullptr, info.defaultSampleRate,
                                   paFramesPerBufferUnspecified, paNoFlag, capture, this),
          "cannot open " + name);
    check(PORTAUDIO(Pa_StartStream)(opened), "cannot record from " + name);
    stream = opened;
    last_delivery = Clock::now();
  }

  std::vector<float> read_unplugged() {
    const auto now = Clock::now();
    const std::chrono::duration<double> gap = now - std::exchange(last_delivery, now);
    if (now >= next_try) {
      next_try = now + 1s;
      try {
        open();
      } catch (const Error&) {
        session.reset();
      }
    }
    // A long gap is a computer that slept, and nobody wants hours of silence for that.
    return std::vector<float>(static_cast<size_t>(std::min(gap.count(), 10.0) * sample_rate));
  }
};

Microphone::Microphone(const std::string& name) : state_(std::make_unique<State>()) {
  state_->wanted = name;
  state_->open();
}

Microphone::~Microphone() = default;

const std::string& Microphone::name() const { return state_->name; }
bool Microphone::connected() const { return state_->stream != nullptr; }

std::vector<float> Microphone::read() {
  State& s = *state_;
  std::this_thread::sleep_for(32ms);
  if (s.stream == nullptr) return s.read_unplugged();

  std::vector<float> captured;
  {
    const std::lock_guard lock(s.mutex);
    captured.swap(s.captured);
  }
  std::vector<float> converted;
  s.resampler.push(captured, s.rate, converted);
  if (!captured.empty()) {
    s.last_delivery = Clock::now();
  } else if (PORTAUDIO(Pa_IsStreamActive)(s.stream) != 1 ||
             Clock::now() - s.last_delivery > silence_means_gone) {
    s.stream = nullptr;
    s.session.reset();
  }
  return converted;
}

}  // namespace harken
