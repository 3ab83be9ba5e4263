// Makes and reads recordings for tests. It needs the ffmpeg and espeak-ng programs.
#pragma once

#include <gtest/gtest.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <future>
#include <map>
#include <random>
#include <sstream>
#include <string>
#include <vector>

#include "audio/levels.h"
#include "audio/reader.h"
#include "base/input_file.h"
#include "harken/error.h"
#include "models/silero/detector.h"

extern char** environ;  // NOLINT(readability-redundant-declaration): macOS does not declare it.

namespace harken::media {

namespace fs = std::filesystem;
using Signal = std::vector<float>;

inline const fs::path& folder() {
  static const struct Folder {
    Folder() { fs::remove(path), fs::create_directory(path); }
    ~Folder() { fs::remove_all(path); }
    fs::path path = base::make_temporary_file();
  } made;
  return made.path;
}

inline fs::path save(const std::string& name, const std::string& bytes) {
  std::ofstream(folder() / name, std::ios::binary) << bytes;
  return folder() / name;
}

inline std::string load(const fs::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

inline void run(std::vector<std::string> command) {
  std::vector<char*> words(command.size() + 1);
  std::ranges::transform(command, words.begin(), [](std::string& word) { return word.data(); });
  pid_t child = 0;
  int status = posix_spawnp(&child, words[0], nullptr, nullptr, words.data(), environ);
  if (status != 0 || waitpid(child, &status, 0) != child || status != 0) {
    throw std::runtime_error(command[0] + " could not make " + command.back());
  }
}

inline EncodedAudio encoded(const std::string& bytes) { return {std::as_bytes(std::span(bytes))}; }

inline std::string wave(const audio::Channels& channels, uint32_t rate = sample_rate) {
  std::string bytes;
  const auto put = [&](auto value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  };
  const auto frame = static_cast<uint16_t>(4 * channels.size());
  const auto size = static_cast<uint32_t>(frame * channels[0].size());
  bytes += "RIFF", put(size + 36), bytes += "WAVEfmt ", put(16), put(uint16_t{3});
  put(static_cast<uint16_t>(channels.size())), put(rate), put(rate * frame), put(frame);
  put(uint16_t{32}), bytes += "data", put(size);
  for (size_t i = 0; i < channels[0].size(); ++i) {
    for (const Signal& channel : channels) put(channel[i]);
  }
  return bytes;
}

// `options` are ffmpeg's, split at spaces; IN stands for the signal's file.
inline fs::path convert(const Signal& signal, const std::string& options, const std::string& name) {
  std::vector<std::string> command{"ffmpeg", "-nostdin", "-y", "-v", "quiet"};
  std::istringstream words(options.find("IN") == std::string::npos ? "-i IN " + options : options);
  for (std::string word; words >> word;) {
    command.push_back(word == "IN" ? save("source.wav", wave({signal})).string() : word);
  }
  command.push_back((folder() / name).string());
  run(command);
  return folder() / name;
}

struct Recording {
  audio::Channels channels;
  std::string warnings;
  double duration = 0;
  bool incomplete = false;

  [[nodiscard]] const Signal& samples() const { return channels[0]; }
};

inline Recording read_all(const AudioInput& input, const audio::ReadOptions& options = {}) {
  audio::AudioReader reader(input, options, silero::make_detector);
  Recording all;
  for (audio::AudioBlock block; !block.last;) {
    block = reader.read();
    all.channels.resize(block.channels.size());
    for (size_t i = 0; i < all.channels.size(); ++i) {
      Signal& channel = all.channels[i];
      channel.insert(channel.end(), block.channels[i].begin(), block.channels[i].end());
    }
    for (const std::string& warning : block.warnings) all.warnings += warning + "\n";
    all.incomplete |= block.incomplete;
    all.duration = block.duration.value_or(-1);
  }
  return all;
}

inline fs::path make_pipe() {
  fs::remove(folder() / "pipe");
  mkfifo((folder() / "pipe").c_str(), 0600);
  return folder() / "pipe";
}

inline Recording read_through_pipe(const std::string& bytes) {
  const fs::path pipe = make_pipe();
  [[maybe_unused]] const auto writer = std::async(std::launch::async, [&] { save("pipe", bytes); });
  return read_all(pipe);
}

inline const Signal& say(const std::string& text, const std::string& voice = "en-us") {
  static std::map<std::string, Signal> said;
  Signal& signal = said[voice + text];
  if (signal.empty()) {
    run({"espeak-ng", "-v", voice, "-s", "150", "-z", "-w", (folder() / "said.wav").string(),
         text});
    signal = read_all(folder() / "said.wav").samples();
  }
  return signal;
}

inline const Signal& sentence() {
  return say("The quick brown fox jumps over the lazy dog and then runs home");
}

inline double seconds(const Signal& signal) {
  return static_cast<double>(signal.size()) / sample_rate;
}

inline Signal zeros(double length) { return Signal(std::lround(length * sample_rate)); }

inline Signal hiss(double length, float size, uint32_t seed = 1) {
  std::minstd_rand random(seed);
  Signal signal = zeros(length);
  for (float& value : signal) value = size * (static_cast<float>(random() % 2001) / 1000 - 1);
  return signal;
}

inline Signal join(const std::vector<Signal>& parts) {
  Signal all;
  for (const Signal& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

// a + gain * b
inline Signal mix(Signal a, float gain, const Signal& b) {
  a.resize(std::max(a.size(), b.size()));
  for (size_t i = 0; i < b.size(); ++i) a[i] += gain * b[i];
  return a;
}

// The correlation of `part` with the stretch of `whole` that starts at `start`.
inline double likeness(const Signal& whole, const Signal& part, double start = 0) {
  const auto rest =
      std::span(whole).subspan(std::min<size_t>(std::lround(start * sample_rate), whole.size()));
  const auto there = rest.first(std::min(rest.size(), part.size()));
  return audio::dot(there, part) / std::sqrt(audio::dot(there, there) * audio::dot(part, part));
}

template <class Call>
std::string message_of(ErrorCode code, Call call) {
  try {
    call();
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), code) << error.what();
    return error.what();
  }
  return "nothing was thrown";
}

inline std::string refusal(const AudioInput& input, const audio::ReadOptions& options = {},
                           ErrorCode code = ErrorCode::bad_input) {
  return message_of(code, [&] { read_all(input, options); });
}

inline testing::AssertionResult mentions(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << '"' << text << "\" lacks \"" << part << '"';
}

}  // namespace harken::media
