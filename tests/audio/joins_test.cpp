// Files that were joined with cat, and headers that state too little.
#include "audio/ladder.h"

namespace harken::media {
namespace {

using namespace std::string_literals;

std::vector<Kind> joinable_kinds() {
  return {{"wav", ""},
          {"wav", "-c:a adpcm_ms"},
          {"w64", ""},
          {"aiff", ""},
          {"caf", ""},
          {"au", ""},
          {"flac", ""},
          {"mp3", ""},
          {"ogg", ""},
          {"opus", ""},
          {"tta", ""},
          {"wma", "-ar 44100"},
          {"m4a", ""},
          {"m4a", "-movflags faststart"},
          {"mp4", "-movflags empty_moov -frag_duration 1000000"},
          {"webm", "-live 1"},
          {"mka", "-c:a flac"},
          {"flv", with_picture("-c:a aac")},
          {"avi", with_picture("")}};
}

void expect_both(const std::string& first, const std::string& second, bool piped = false) {
  const Recording all =
      piped ? read_through_pipe(first + second) : read_all(encoded(first + second));
  EXPECT_TRUE(climbs(all));
  EXPECT_TRUE(climbs(all, 1, ladder_seconds));
  EXPECT_EQ(all.warnings, "");
  EXPECT_FALSE(all.incomplete);
}

TEST(Joins, OfOneFormatAreReadWhole) {
  for (const Kind& kind : joinable_kinds()) {
    SCOPED_TRACE(kind.name());
    expect_both(kind.bytes(), kind.bytes(1, "-ar 48000 -ac 2"));
    expect_both(kind.bytes(), kind.bytes(1, "-ar 48000 -ac 2"), true);
  }
}

TEST(Joins, OfDifferentFormatsAreReadWhole) {
  const std::vector<Kind> joinable = joinable_kinds();
  for (const Kind& first : joinable) {
    for (const Kind& second : {joinable[0], joinable[6], joinable[8], joinable[12], joinable[15]}) {
      SCOPED_TRACE(first.name() + " + " + second.name());
      expect_both(first.bytes(), second.bytes(1, "-ar 48000 -ac 2"));
    }
  }
}

TEST(Joins, AreFoundWhereTheSecondHasNoSignature) {
  const Kind seconds[] = {{"mp3", "-ar 44100"},
                          {"mp3", "-ar 44100 -id3v2_version 0"},
                          {"ac3", "-ar 48000"},
                          {"wv", ""}};
  for (const Kind& first : {Kind{"ts", with_picture("")},
                            {"mpg", with_picture("")},
                            {"flv", "-c:a aac"},
                            {"wv", ""},
                            {"m4a", ""},
                            {"webm", ""},
                            {"wav", ""},
                            {"flac", ""}}) {
    for (const Kind& second : seconds) {
      SCOPED_TRACE(first.name() + " + " + second.name());
      const Recording all = read_all(encoded(first.bytes() + second.bytes(1)));
      const Heard heard = find_steps(all.samples());
      EXPECT_TRUE(climbs(heard, 0, steps, 0));
      EXPECT_TRUE(heard.contains(steps + 1) || names_time(all.warnings, 8, 8)) << all.warnings;
      EXPECT_TRUE(heard.contains(2 * steps - 1) || second.extension == "wv");
    }
  }
}

TEST(Joins, OfBroadcastsFollowTheAudioToAnotherStreamOrCodec) {
  const Kind broadcast{"ts", with_picture("-ar 48000")};
  for (const char* change : {"", "-c:a ac3", "-mpegts_start_pid 800 -c:a aac"}) {
    SCOPED_TRACE(change);
    const Recording all = read_all(encoded(broadcast.bytes() + broadcast.bytes(1, change)));
    EXPECT_TRUE(climbs(all));
    EXPECT_TRUE(climbs(all, 1, ladder_seconds));
  }
}

TEST(Joins, AnAttachedRecordingIsNotOne) {
  for (const Kind& attached : {Kind{"mka", "-c:a flac"}, Kind{"wav", ""}}) {
    const std::string path = save("attached", attached.bytes(1)).string();
    const Recording all = read_all(
        convert(ladder(0), "-attach " + path + " -metadata:s:t mimetype=audio/x-any", "a.mka"));
    EXPECT_TRUE(climbs(all));
    EXPECT_NEAR(all.duration, ladder_seconds, 0.1);
    EXPECT_EQ(all.warnings, "");
  }
}

TEST(Joins, ARecordingThatIsPassedOverIsNamedAndTheRestIsRead) {
  const Kind m4a{"m4a", ""}, webm{"webm", "-live 1"};
  const std::string no_index = m4a.bytes(1).substr(0, m4a.bytes(1).size() / 2);
  for (const std::string& broken : {no_index, webm.bytes(1).substr(0, 60)}) {
    const Recording middle = read_all(encoded(m4a.bytes() + broken + m4a.bytes(2)));
    EXPECT_TRUE(climbs(middle));
    EXPECT_TRUE(climbs(middle, 2, ladder_seconds));
    EXPECT_TRUE(mentions(middle.warnings, "joined on at 0:08 was passed over"));
    EXPECT_TRUE(middle.incomplete);

    const Recording first = read_all(encoded(broken + m4a.bytes(2)));
    EXPECT_TRUE(climbs(first, 2));
    EXPECT_TRUE(mentions(first.warnings, "passed over"));
    EXPECT_TRUE(first.incomplete);
    EXPECT_TRUE(mentions(refusal(encoded(broken + broken)), "it is not"));
  }
}

// Writes a size into the field that lies `offset` bytes after the first `mark`.
void set_size(std::string& bytes, const std::string& mark, size_t offset, size_t width,
              bool big_endian, uint64_t size) {
  const size_t at = bytes.find(mark) + offset;
  for (size_t i = 0; i < width; ++i)
    bytes[at + (big_endian ? width - 1 - i : i)] = static_cast<char>(size >> 8 * i);
}

TEST(StaleHeaders, DoNotEndTheAudio) {
  const struct {
    Kind kind;
    std::string outer, mark;
    size_t offset, width;
    bool big_endian;
  } layouts[] = {{{"wav", "-c:a pcm_mulaw"}, "RIFF", "data", 4, 4, false},
                 {{"wav", "-c:a adpcm_ima_wav"}, "RIFF", "data", 4, 4, false},
                 {{"wav", "-c:a adpcm_ms"}, "RIFF", "data", 4, 4, false},
                 {{"wav", "-c:a libmp3lame"}, "RIFF", "data", 4, 4, false},
                 {{"wav", "-rf64 always"}, "", "ds64", 16, 8, false},
                 {{"w64", ""}, "", "data", 16, 8, false},
                 {{"aiff", ""}, "FORM", "SSND", 4, 4, true},
                 {{"caf", ""}, "", "data", 4, 8, true},
                 {{"au", ""}, "", ".snd", 8, 4, true},
                 {{"flac", ""}, "", "fLaC", 22, 4, true}};
  for (const auto& [kind, outer, mark, offset, width, big_endian] : layouts) {
    for (const uint64_t size : {0, 8200}) {
      SCOPED_TRACE(kind.name() + " " + std::to_string(size));
      std::string bytes = kind.bytes();
      set_size(bytes, mark, offset, width, big_endian, size);
      if (!outer.empty())
        set_size(bytes, outer, 4, 4, big_endian, size == 0 ? 0 : bytes.find(mark) + size);
      EXPECT_TRUE(climbs(read_all(encoded(bytes))));
      EXPECT_TRUE(climbs(read_through_pipe(bytes)));
    }
  }
}

TEST(Tags, AfterTheAudioAreNeitherSoundNorDamage) {
  const std::string picture = wave({hiss(1, 1)}).substr(44, 20000);
  const std::string ape = "APETAGEX\xd0\x07\0\0\x40\x4e\0\0\1\0\0\0\0\0\0"s, zeros(8, '\0');
  const std::string tags[] = {"TAG" + std::string(125, 'x'), "ID3\3\0\0\0\1\x1c\x20"s + picture,
                              ape + "\xa0" + zeros + picture + ape + "\x80" + zeros};
  for (const char* extension : {"wav", "aiff", "mp3", "flac", "aac", "ogg", "m4a"}) {
    for (const std::string& tag : tags) {
      SCOPED_TRACE(extension + (" " + tag.substr(0, 3)));
      const Recording all = read_all(encoded(Kind{extension, ""}.bytes() + tag));
      EXPECT_NEAR(all.duration, ladder_seconds, 0.15);
      EXPECT_EQ(all.warnings, "");
    }
  }
}

}  // namespace
}  // namespace harken::media
