#include "audio/helpers.h"
#include "audio/media.h"

namespace harken::media {
namespace {

const Signal& long_speech() {
  static const Signal signal = join({sentence(), sentence(), sentence(), sentence()});
  return signal;
}

TEST(Reader, GivesTheSameSoundFromFilesMemoryAndPipes) {
  const std::pair<const char*, const char*> formats[] = {
      {"-ar 44100 -ac 2", "a.wav"}, {"-c:a pcm_s24le -ar 48000 -rf64 always", "b.wav"},
      {"-c:a pcm_u8", "c.wav"},     {"-c:a pcm_mulaw -ar 8000", "d.wav"},
      {"-ar 48000", "a.flac"},      {"-ar 44100 -ac 2", "a.mp3"},
      {"-c:a libvorbis", "a.ogg"},  {"-ar 48000 -b:a 96k", "a.opus"},
      {"-ar 44100", "a.m4a"},       {"-c:a flac", "b.ogg"}};
  for (const auto& [options, name] : formats) {
    SCOPED_TRACE(name);
    const fs::path path = convert(sentence(), options, name);
    const Recording file = read_all(path);
    EXPECT_GT(likeness(file.samples(), sentence()), 0.95);
    EXPECT_NEAR(file.duration, seconds(sentence()), 0.03);
    EXPECT_NEAR(file.duration, seconds(file.samples()), 1e-3);
    EXPECT_EQ(file.warnings, "");
    EXPECT_TRUE(read_all(encoded(load(path))).samples() == file.samples());
    EXPECT_TRUE(read_through_pipe(load(path)).samples() == file.samples());
  }
}

TEST(Reader, ReadsEverySampleFormat) {
  const char* data = std::getenv("HARKEN_TEST_DATA");
  if (data == nullptr) GTEST_SKIP() << "HARKEN_TEST_DATA is unset";
  std::ifstream index(fs::path(data) / "formats" / "index.tsv");
  int count = 0;
  double length = 0;
  for (std::string name, rest; index >> name >> length && std::getline(index, rest); ++count) {
    const Recording all = read_all(fs::path(data) / "formats" / name);
    EXPECT_NEAR(seconds(all.samples()), length, 0.07) << name;
    if (name != "bear-id3.mp3") {
      EXPECT_EQ(all.warnings, "") << name;
    }
  }
  EXPECT_GT(count, 10);
}

TEST(Reader, GoesByContentWhateverTheName) {
  const std::string bytes = load(convert(sentence(), "", "a.m4a"));
  for (const char* name : {"-a b.WAV", "concat:x|y.mp3", "речь 🎤.txt", "%d.m3u8"}) {
    EXPECT_GT(likeness(read_all(save(name, bytes)).samples(), sentence()), 0.95) << name;
  }
}

TEST(Reader, ReadsWaveFilesWithNoSampleOrOne) {
  EXPECT_EQ(read_all(encoded(wave({{}}))).duration, 0);
  EXPECT_EQ(read_all(encoded(wave({{0.5F}}))).samples(), Signal{0.5F});
  EXPECT_LE(read_all(encoded(wave({{0.5F}, {0.5F}}, 44100))).samples().size(), 1U);
}

TEST(Reader, DoesNotTrustAWaveHeadersLength) {
  const std::string whole = wave({sentence()});
  for (const uint32_t size : {0U, 40000U, 0x7fffffffU, 0xffffffffU}) {
    std::string bytes = whole;
    bytes.replace(40, 4, reinterpret_cast<const char*>(&size), 4);
    EXPECT_TRUE(read_all(encoded(bytes)).samples() == sentence()) << size;
  }
  const std::string tagged = whole + std::string("LIST\0\x20\0\0", 8) + std::string(0x2000, 'x');
  EXPECT_TRUE(read_all(encoded(tagged)).samples() == sentence());
  EXPECT_TRUE(read_all(encoded(tagged + whole)).samples() == join({sentence(), sentence()}));
}

TEST(Reader, WarnsOfFilesThatAreShorterThanTheySay) {
  for (const auto& [options, name] : {std::pair{"-ac 1", "a.aiff"}, {"-c:a adpcm_ms", "a.wav"}}) {
    const std::string whole = load(convert(sentence(), options, name));
    EXPECT_EQ(read_all(encoded(whole)).warnings, "") << name;
    const Recording half = read_all(encoded(whole.substr(0, whole.size() / 2)));
    EXPECT_NEAR(half.duration, seconds(sentence()) / 2, 0.2) << name;
    EXPECT_TRUE(mentions(half.warnings, "cut short")) << name;
  }
}

TEST(Reader, ReadsAllOfJoinedFilesEvenInDifferentFormats) {
  for (const std::string type : {"mp3", "ogg", "aiff", "flac", "caf"}) {
    const std::string first = load(convert(sentence(), "-ar 44100 -ac 2", "a." + type));
    const std::string second = load(convert(sentence(), "-ar 22050", "b." + type));
    for (const std::string& next : {first, second}) {
      const Recording all = read_all(encoded(first + next));
      EXPECT_NEAR(all.duration, 2 * seconds(sentence()), 0.2) << type;
      EXPECT_EQ(all.warnings, "") << type;
    }
  }
}

TEST(Reader, StartsWithinAnyOfSeveralJoinedFlacFiles) {
  const Signal parts[] = {long_speech(), hiss(60, 0.5F), sentence()};
  std::string bytes;
  for (const Signal& part : parts) bytes += load(convert(part, "", "a.flac"));
  const Signal whole = join({parts[0], parts[1], parts[2]});
  for (const int start : {0, 5, 70}) {
    const Recording rest = read_all(encoded(bytes), {.start = static_cast<double>(start)});
    EXPECT_GT(likeness(rest.samples(), Signal(whole.begin() + start * sample_rate, whole.end())),
              0.99)
        << start;
    EXPECT_NEAR(rest.duration, seconds(whole), 0.01);
    EXPECT_EQ(rest.warnings, "");
  }
}

TEST(Reader, SaysWhenAJoinedFileIsLeftUnread) {
  const std::string m4a = load(convert(sentence(), "", "a.m4a"));
  EXPECT_TRUE(mentions(read_all(encoded(m4a + m4a.substr(0, 9999))).warnings, "passed over"));
  const std::string flac = load(convert(sentence(), "", "a.flac"));
  EXPECT_TRUE(mentions(read_all(encoded(flac + flac.substr(0, 12))).warnings, "joined on"));
  EXPECT_NE(read_all(encoded(flac + flac.substr(0, flac.size() / 2))).warnings, "");
}

TEST(Reader, ReadsAllOfAVariableRateMp3WithNoLengthHeader) {
  const Signal signal = join({hiss(1, 0.5F), zeros(10), sentence()});
  const Recording all = read_all(convert(signal, "-q:a 2 -write_xing 0", "a.mp3"));
  EXPECT_NEAR(all.duration, seconds(signal), 0.15);
  EXPECT_EQ(all.warnings, "");
}

TEST(Reader, ReadsPastDamageAndKeepsTheClock) {
  for (const std::string name : {"a.mp3", "a.flac", "a.ogg", "a.opus", "a.aac"}) {
    SCOPED_TRACE(name);
    std::string bytes = load(convert(long_speech(), "-ar 48000", name));
    const std::string cut = bytes.substr(0, bytes.size() / 2);
    std::minstd_rand random(1);
    for (size_t i = 0; i < 2048; ++i) bytes[cut.size() + i] = static_cast<char>(random() >> 8);
    const Recording damaged = read_all(encoded(bytes));
    EXPECT_TRUE(mentions(damaged.warnings, "damaged"));
    // ADTS has no timestamps and no fixed bit rate, so what is lost of it is estimated.
    EXPECT_NEAR(damaged.duration, seconds(long_speech()), name == "a.aac" ? 0.3 : 0.1);

    const Recording shortened = read_all(encoded(cut));
    EXPECT_NE(shortened.warnings, "");
    EXPECT_NEAR(shortened.duration, seconds(long_speech()) / 2, 1.5);
  }
  const std::string plain = wave({sentence()});
  EXPECT_TRUE(mentions(read_all(encoded(plain.substr(0, 99999))).warnings, "cut short"));
}

TEST(Reader, SilencesSamplesThatAreNotNumbers) {
  const Signal broken{0.5F, NAN, INFINITY, -1e38F, 0.25F};
  const Recording all = read_all(Samples{broken});
  EXPECT_EQ(all.samples(), (Signal{0.5F, 0, 0, 0, 0.25F}));
  EXPECT_TRUE(mentions(all.warnings, "not numbers"));
}

TEST(Reader, CutsOutTheTimesAskedFor) {
  const Signal wanted(long_speech().begin() + 100000, long_speech().begin() + 160000);
  for (const char* name : {"a.wav", "a.flac", "a.opus", "a.ogg", "a.mp3", "a.m4a", "a.webm"}) {
    const fs::path path = convert(long_speech(), "-ar 48000 -b:a 96k", name);
    const Recording part = read_all(path, {.start = 6.25, .end = 10});
    EXPECT_EQ(part.samples().size(), wanted.size()) << name;
    EXPECT_GT(likeness(part.samples(), wanted), 0.95) << name;
    EXPECT_NEAR(part.duration, seconds(long_speech()), 0.1) << name;
    EXPECT_TRUE(read_all(path, {.start = 100}).samples().empty()) << name;
  }
}

TEST(Reader, FollowsAVideosClock) {
  for (const char* name : {"a.mkv", "a.mp4", "a.ts"}) {
    const Recording all = read_all(convert(
        sentence(), "-f lavfi -i color=s=32x32:r=10:d=8 -itsoffset 3 -i IN -c:v mpeg4", name));
    const std::vector<float> level = audio::levels(all.samples(), 160);
    const auto first = std::ranges::find_if(level, [](float value) { return value > 0.01F; });
    EXPECT_NEAR(static_cast<double>(first - level.begin()) / 100, 3, 0.1) << name;
    EXPECT_EQ(all.warnings, "") << name;
  }
}

TEST(Reader, NamesAndChoosesTracks) {
  const fs::path path = convert(sentence(),
                                "-f lavfi -i sine=d=1 -i IN -map 0 -map 1 -c:a flac -metadata:s:1 "
                                "language=deu -metadata:s:1 title=Übersetzung",
                                "a.mkv");
  EXPECT_TRUE(mentions(read_all(path).warnings, "0 (flac), 1 (flac, deu, \"Übersetzung\")"));
  const Recording second = read_all(path, {.track = 1});
  EXPECT_GT(likeness(second.samples(), sentence()), 0.99);
  EXPECT_EQ(second.warnings, "");
  EXPECT_TRUE(mentions(refusal(path, {.track = 2}), "no audio track 2; it has 0 (flac), 1"));
  EXPECT_TRUE(mentions(refusal(encoded(wave({{0}})), {.track = 1}), "only track 0"));
}

TEST(Reader, SaysWhyItCannotRead) {
  EXPECT_TRUE(mentions(refusal(folder() / "absent.wav"), "absent.wav: cannot be read: No such"));
  EXPECT_TRUE(mentions(refusal(folder()), "directory"));
  EXPECT_TRUE(mentions(refusal(save("empty.wav", "")), "empty.wav: it is empty"));
  EXPECT_TRUE(mentions(refusal(encoded(wave({{0}}, 5))), "sample rate of 5 Hz"));
  const fs::path mute = convert({0}, "-i IN -f lavfi -i color=s=32x32:d=1 -map 1", "mute.avi");
  EXPECT_TRUE(mentions(refusal(mute), "no audio track"));
  std::minstd_rand random(1);
  for (const std::string start : {"", "\xff\xfb\x90\x64", "OggS", "fLaC"}) {
    std::string bytes = start;
    while (bytes.size() < 100000) bytes += static_cast<char>(random() >> 8);
    EXPECT_TRUE(mentions(refusal(save("random.wav", bytes)), "random.wav: it is not"));
  }
}

TEST(Reader, DoesNotFollowListsToOtherFiles) {
  convert(sentence(), "", "other.ts");
  const std::string lists[] = {
      "ffconcat version 1.0\nfile other.ts\n",
      "#EXTM3U\n#EXT-X-TARGETDURATION:5\n#EXTINF:5,\nother.ts\n#EXT-X-ENDLIST\n"};
  for (const std::string& list : lists) {
    EXPECT_TRUE(mentions(refusal(save("list.m3u8", list)), "playlists"));
  }
}

TEST(Reader, GivesUpOnAFileThatYieldsNoAudio) {
  const fs::path path = convert(sentence(), "", "a.m4a");
  EXPECT_TRUE(mentions(refusal(path, {.patience = 0}, ErrorCode::io), "no audio in 0 s"));
}

TEST(Reader, WaitsForAPipeAsLongAsItTakes) {
  const fs::path pipe = make_pipe();
  const std::string bytes = wave({sentence()});
  [[maybe_unused]] const auto writer = std::async(std::launch::async, [&] {
    std::ofstream out(pipe, std::ios::binary);
    for (size_t at = 0; at < bytes.size(); at += 1 + bytes.size() / 4) {
      std::this_thread::sleep_for(std::chrono::milliseconds(800));
      out << bytes.substr(at, 1 + bytes.size() / 4) << std::flush;
    }
  });
  EXPECT_TRUE(read_all(pipe, {.patience = 1.5}).samples() == sentence());
}

TEST(Reader, TakesSamplesAtAnyRateAndInSeveralChannels) {
  Signal interleaved;
  for (const float sample : sentence())
    interleaved.insert(interleaved.end(), {0, sample, 0, sample});
  const Recording all = read_all(Samples{interleaved, 2 * sample_rate, 2});
  EXPECT_GT(likeness(all.samples(), sentence()), 0.95);
  EXPECT_NEAR(all.duration, seconds(sentence()), 1e-3);
  EXPECT_TRUE(mentions(refusal(Samples{interleaved, 5}), "sample rate of 5 Hz"));
  EXPECT_TRUE(mentions(refusal(Samples{interleaved, sample_rate, 0}), "0 channels"));
}

TEST(Reader, CanBeCancelledWhileAPipeIsSilent) {
  const std::fstream idle_writer(make_pipe(), std::ios::in | std::ios::out);
  audio::AudioReader reader(folder() / "pipe", {}, silero::make_detector);
  EXPECT_FALSE(reader.ready(0.05));
  const std::atomic<bool> cancel = true;
  EXPECT_EQ(message_of(ErrorCode::cancelled, [&] { reader.read(&cancel); }), "cancelled");
}

TEST(Reader, LeavesOnlyFilesToItsCallerAmongManyRecordings) {
  const std::vector<audio::Helpers> others(audio::Helpers::usable_cores());
  std::atomic<bool> cancel = false;
  const audio::ReadOptions options{.may_use_caller = true, .cancel = &cancel};
  const std::fstream idle_writer(make_pipe(), std::ios::in | std::ios::out);
  EXPECT_FALSE(audio::AudioReader(folder() / "pipe", options, silero::make_detector).ready());

  const Signal signal = zeros(60);
  audio::AudioReader reader(Samples{signal, sample_rate}, options, silero::make_detector);
  EXPECT_TRUE(reader.uses_caller() && reader.ready());
  EXPECT_EQ(reader.read().channels[0].size(), audio::block_samples);
  cancel = true;
  EXPECT_EQ(message_of(ErrorCode::cancelled, [&] { reader.read(); }), "cancelled");
}

TEST(Downmix, KeepsSpeechThatAnAverageWouldLose) {
  const Signal& voice = long_speech();
  const Signal inverted = mix({}, -1, voice);
  const auto noise = [&](uint32_t seed) { return hiss(seconds(voice), 0.8F, seed); };
  const Signal silence(voice.size());
  for (const audio::Channels& channels : {audio::Channels{voice, inverted},
                                          {noise(1), voice},
                                          {silence, voice},
                                          {noise(1), noise(2), voice, silence, noise(3), noise(4)},
                                          {voice, inverted, silence, silence, voice, inverted}}) {
    EXPECT_GT(std::abs(likeness(read_all(encoded(wave(channels))).samples(), voice)), 0.99);
  }
}

TEST(Downmix, JudgesChannelsAtAnyRate) {
  for (const std::string rate : {"8000", "44100"}) {
    const std::string merge = "-f lavfi -i anoisesrc=r=16000:a=0.8:seed=1 -i IN -lavfi amerge -ar ";
    const fs::path path = convert(sentence(), merge + rate, "a.wav");
    EXPECT_GT(likeness(read_all(path).samples(), sentence()), 0.95) << rate;
  }
}

TEST(Downmix, KeepsASpeakerOnEachChannel) {
  const Signal left = join({sentence(), zeros(1), zeros(seconds(sentence()))});
  const Signal right = join({zeros(seconds(sentence())), zeros(1), sentence()});
  const std::string bytes = wave({left, right});
  EXPECT_GT(likeness(read_all(encoded(bytes)).samples(), mix(left, 1, right)), 0.999);
  EXPECT_TRUE(read_all(encoded(bytes), {.separate_channels = true}).channels ==
              (audio::Channels{left, right}));
}

}  // namespace
}  // namespace harken::media
