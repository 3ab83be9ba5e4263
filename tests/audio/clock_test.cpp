// Times follow the recording's own clock, whatever happens to its format and its timestamps.
#include <sys/resource.h>

#include "audio/ladder.h"

namespace harken::media {
namespace {

TEST(Clock, HoldsThroughChangesOfRateAndChannels) {
  const std::pair<const char*, std::vector<const char*>> codecs[] = {
      {"ac3", {"-ar 48000 -ac 2", "-ar 48000 -ac 6", "-ar 44100 -ac 1"}},
      {"aac", {"-ar 48000 -ac 2", "-ar 48000 -ac 6", "-ar 32000 -ac 1"}},
      {"mp2", {"-ar 48000 -ac 2", "-ar 32000 -ac 1", "-ar 44100 -ac 2"}}};
  for (const auto& [extension, formats] : codecs) {
    std::string raw, broadcast;
    for (int i = 0; i < 3; ++i) {
      raw += Kind{extension, formats[i]}.bytes(i);
      broadcast += Kind{"ts", formats[i]}.bytes(
          i, "-output_ts_offset " + std::to_string(8 * i + 1) + " -c:a " + extension);
    }
    const std::string copy =
        "-i IN -copyts -i " + save("all.ts", broadcast).string() + " -map 1 -c copy";
    for (const std::string& bytes : {raw, broadcast, load(convert({0}, copy, "a.nut"))}) {
      const Recording all = read_all(encoded(bytes));
      for (int i = 0; i < 3; ++i) EXPECT_TRUE(climbs(all, i, i * ladder_seconds)) << extension;
    }
  }
}

TEST(Clock, CountsADropoutAsSilenceAndNamesIt) {
  for (const Kind& kind : {Kind{"ts", ""},
                           {"mpg", ""},
                           {"mkv", "-c:a flac"},
                           {"webm", ""},
                           {"mp4", ""},
                           {"flv", "-c:a aac"},
                           {"opus", "-page_duration 100000"}}) {
    SCOPED_TRACE(kind.name());
    const Recording all = read_all(encoded(kind.bytes(0, with_pause(15))));
    const Heard heard = find_steps(all.samples());
    EXPECT_TRUE(climbs(heard, 0, 7, 0));
    EXPECT_TRUE(climbs(heard, 9, 7, 19.5));
    EXPECT_TRUE(names_time(all.warnings, 10, 10)) << all.warnings;
  }
}

TEST(Clock, IgnoresAFlippedBitInAnyClustersTimestamp) {
  for (const Kind& kind : {Kind{"webm", "-cluster_time_limit 1000"},
                           {"mka", "-c:a flac -cluster_time_limit 1000 -write_crc32 0"}}) {
    const std::string& sound = kind.bytes();
    int flipped = 0;
    for (size_t at = 0; (at = sound.find("\x1f\x43\xb6\x75", at + 1)) != sound.npos; ++flipped) {
      for (const int bit : {0x80, 0x10}) {
        std::string bytes = sound;
        const size_t stamp = sound.find('\xe7', at + 6) + 2;
        bytes[stamp] = static_cast<char>(bytes[stamp] ^ bit);
        EXPECT_TRUE(climbs(read_all(encoded(bytes))))
            << kind.name() << ", cluster " << flipped << ", bit " << bit;
      }
    }
    EXPECT_GT(flipped, 5);
  }
}

TEST(Clock, IgnoresBadTimestampsInOtherContainers) {
  std::string flv = Kind{"flv", "-c:a aac"}.bytes();
  size_t tag = 13;  // Each has its size at 1 and its timestamp at 4, and its length after it.
  for (int i = 0; i < 50; ++i)
    tag += 15 + (static_cast<uint8_t>(flv[tag + 2]) << 8 | static_cast<uint8_t>(flv[tag + 3]));
  flv[tag + 4] ^= 0x20;
  std::string ts = Kind{"ts", ""}.bytes();
  ts[ts.find(std::string("\0\0\1\xc0", 4), ts.size() / 2) + 10] ^= 0x10;
  for (const std::string& bytes : {flv, ts}) {
    const Recording all = read_all(encoded(bytes));
    EXPECT_TRUE(climbs(all));
    EXPECT_EQ(all.warnings, "");
  }
}

TEST(Clock, StartsWithACaptureThatBeginsAnywhere) {
  for (const Kind& kind : {Kind{"ts", with_picture("-c:v libx264 -g 250 -c:a aac -pat_period 0.1")},
                           {"ts", with_picture("-g 250 -c:a ac3 -ar 48000")},
                           {"mpg", with_picture("-g 250")},
                           {"mp3", ""},
                           {"ac3", "-ar 48000"}}) {
    for (const size_t stray : {0, 77}) {
      SCOPED_TRACE(kind.name() + " " + std::to_string(stray));
      const Recording all =
          read_all(encoded(kind.bytes().substr(kind.bytes().size() / 188 / 3 * 188 + stray)));
      const Heard heard = find_steps(all.samples());
      EXPECT_TRUE(climbs(heard, 8, 8, all.duration - 4));
      EXPECT_LT(all.duration, 6.5);
      EXPECT_FALSE(mentions(all.warnings, "damaged"));
    }
  }
}

TEST(Clock, HoldsThroughDamageInStreamsWithNoTimestamps) {
  for (const Kind& kind : {Kind{"aac", "-ar 48000 -b:a 96k"},
                           {"ac3", "-ar 48000"},
                           {"eac3", "-ar 48000"},
                           {"mp3", "-ar 44100 -b:a 96k"},
                           {"mp2", "-ar 48000 -b:a 96k"}}) {
    for (const std::string& junk :
         {wave({hiss(1, 1)}).substr(44, 24000), std::string(24000, '\0')}) {
      SCOPED_TRACE(kind.name() + (junk[1] == 0 ? " zeros" : " noise"));
      std::string bytes = kind.bytes();
      const Recording all = read_all(encoded(bytes.replace(bytes.size() / 3, junk.size(), junk)));
      EXPECT_TRUE(climbs(find_steps(all.samples()), 12, 4, 6));
      EXPECT_TRUE(names_time(all.warnings, 3.5, 3.5)) << all.warnings;
    }
  }
}

TEST(Clock, KeepsHoursOfSilenceAsACount) {
  const auto peak_kilobytes = [] {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
  };
  const std::string& bytes = Kind{"mka", "-c:a libopus -ac 2"}.bytes(0, with_pause(4 * 3600));
  const int64_t before = peak_kilobytes();
  audio::AudioReader reader(encoded(bytes), {}, silero::make_detector);
  audio::AudioBlock block;
  while (!block.last) block = reader.read();
  EXPECT_NEAR(block.duration.value_or(0), 4 * 3600 + ladder_seconds, 0.3);
  EXPECT_LT(peak_kilobytes() - before, 100000);  // Its samples would take 900,000.
}

TEST(Clock, LeavesOutAGapOfYears) {
  const Recording all = read_all(encoded(Kind{"mka", "-c:a libopus"}.bytes(0, with_pause(1e8))));
  EXPECT_TRUE(climbs(all));
  EXPECT_TRUE(mentions(all.warnings, "jumps too far at 0:04"));
}

TEST(Clock, GivesALateStartTheTimesOfAWholeReading) {
  for (const Kind& kind : {Kind{"mp4", ""}, {"opus", "-page_duration 100000"}, {"mka", ""}}) {
    const std::string bytes = kind.bytes(0, with_pause(15)) + kind.bytes(1);
    const Signal whole = read_all(encoded(bytes)).samples();
    for (const int start : {3, 21, 27}) {
      const Signal rest = read_all(encoded(bytes), {.start = static_cast<double>(start)}).samples();
      EXPECT_GT(likeness(whole, rest, start), 0.99) << kind.name() << " from " << start;
    }
  }
}

}  // namespace
}  // namespace harken::media
