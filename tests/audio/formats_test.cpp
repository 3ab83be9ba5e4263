// Every kind of file is read whole, and what cannot be read is named.
#include "audio/ladder.h"

namespace harken::media {
namespace {

TEST(Formats, AreReadWholeAndWithoutWarnings) {
  const Kind kinds[] = {{"wav", "-c:a adpcm_ima_wav"},
                        {"wav", "-c:a libmp3lame"},
                        {"wav", "-c:a libgsm_ms -ar 8000"},
                        {"wav", "-c:a g726 -ar 8000"},
                        {"w64", ""},
                        {"aiff", "-c:a adpcm_ima_qt"},
                        {"caf", "-c:a alac"},
                        {"au", "-c:a pcm_mulaw"},
                        {"voc", ""},
                        {"sox", ""},
                        {"ircam", ""},
                        {"wv", ""},
                        {"tta", ""},
                        {"mp2", ""},
                        {"aac", ""},
                        {"latm", ""},
                        {"ac3", "-ar 48000"},
                        {"eac3", "-ar 48000"},
                        {"dts", "-strict -2 -ar 48000"},
                        {"thd", "-strict -2 -ar 48000"},
                        {"mlp", "-strict -2 -ar 48000"},
                        {"wma", "-ar 44100"},
                        {"3gp", "-c:a aac"},
                        {"mka", "-c:a libmp3lame"},
                        {"nut", with_picture("")},
                        {"rm", with_picture("-ar 48000")},
                        {"avi", with_picture("")},
                        {"flv", with_picture("-ar 22050")},
                        {"flv", "-c:a nellymoser"},
                        {"wmv", with_picture("-ar 44100")},
                        {"ogv", with_picture("")},
                        {"mpg", with_picture("")},
                        {"vob", with_picture("-c:a ac3 -ar 48000")},
                        {"vob", with_picture("-c:a pcm_s16be -ar 48000")},
                        {"ts", with_picture("-c:a aac -mpegts_flags latm")},
                        {"m2ts", with_picture("-c:a ac3 -ar 48000")},
                        {"mxf", "-f lavfi -i color=s=32x32:d=8 -i IN -ar 48000"},
                        {"wtv", with_picture("-ar 48000")},
                        {"mov", with_picture("-c:v mpeg4 -c:a pcm_s24le")},
                        {"webm", with_picture("-c:v libvpx")}};
  for (const Kind& kind : kinds) {
    SCOPED_TRACE(kind.name());
    Recording all{.channels = {{}}};
    EXPECT_NO_THROW(all = read_all(encoded(kind.bytes())));
    EXPECT_TRUE(climbs(all));
    EXPECT_NEAR(all.duration, ladder_seconds, 0.3);
    EXPECT_EQ(all.warnings, "");
  }
}

TEST(Formats, SpeexKeepsItsPaceInEveryMode) {
  for (const char* rate : {"8000", "16000", "32000"}) {
    for (const char* options : {"", " -ac 2", " -frames_per_packet 3", " -cbr_quality 3"}) {
      const Kind kind{"spx", std::string("-ar ") + rate + options};
      SCOPED_TRACE(kind.name());
      const Recording all = read_all(encoded(kind.bytes()));
      EXPECT_TRUE(climbs(all));
      EXPECT_NEAR(all.duration, ladder_seconds, 0.3);
      EXPECT_EQ(all.warnings, "");
    }
  }
}

TEST(Formats, SegmentsAndStreamedFilesGetNoWarning) {
  const Kind kinds[] = {
      {"mka", "-output_ts_offset 1000"},
      {"opus", "-output_ts_offset 1000"},
      {"avi", with_picture("-seekable 0")},
      {"wma", "-ar 44100 -seekable 0"},
      {"flv", "-c:a aac -seekable 0"},
      {"mp4", with_picture("-r 15 -ar 48000 -movflags frag_keyframe+empty_moov")}};
  for (const Kind& kind : kinds) {
    const Recording all = read_all(encoded(kind.bytes()));
    EXPECT_TRUE(climbs(all)) << kind.name();
    EXPECT_EQ(all.warnings, "") << kind.name();
  }
}

TEST(Formats, APauseInAmrIsSilence) {
  std::string bytes = "#!AMR\n";
  for (int i = 0; i < 100; ++i) bytes += i % 10 == 0 ? "\x3c" + std::string(31, '\x55') : "\x7c";
  const Recording all = read_all(encoded(bytes));
  EXPECT_NEAR(all.duration, 2, 0.001);
  EXPECT_EQ(all.warnings, "");
}

TEST(Formats, ADestroyedHalfIsReported) {
  for (const Kind& kind : {Kind{"ts", with_picture("")},
                           {"mpg", with_picture("")},
                           {"wav", "-c:a libmp3lame"},
                           {"mxf", "-f lavfi -i color=s=32x32:d=8 -i IN -ar 48000"}}) {
    const std::string half = kind.bytes().substr(0, kind.bytes().size() / 2);
    for (const std::string& junk :
         {std::string(half.size(), '\0'), wave({hiss(30, 1)}).substr(44, half.size())}) {
      const Recording all = read_all(encoded(half + junk));
      EXPECT_TRUE(names_time(all.warnings, 3, 5)) << kind.name() << ": " << all.warnings;
    }
  }
}

// The length that their last page states is not quite that of their packets.
TEST(Formats, SoundOggFilesGetNoWarning) {
  const char* data = std::getenv("HARKEN_TEST_DATA");
  if (data == nullptr) GTEST_SKIP() << "HARKEN_TEST_DATA is unset";
  int count = 0;
  for (const fs::path& path : fs::directory_iterator(fs::path(data) / "speech" / "sounds")) {
    if (path.extension() != ".opus") continue;
    const Recording all = read_all(path);
    EXPECT_EQ(all.warnings, "") << path;
    EXPECT_NEAR(all.duration, 5, 0.3) << path;
    ++count;
  }
  EXPECT_GT(count, 22);
}

TEST(Formats, TelephoneAudioWithNoHeaderIsKnownByItsExtension) {
  const Kind kinds[] = {{"ul", "-ar 8000"},  {"ULAW", "-ar 8000 -f mulaw"},
                        {"al", "-ar 8000"},  {"sln", "-ar 8000 -f s16le"},
                        {"gsm", "-ar 8000"}, {"g722", ""}};
  for (const Kind& kind : kinds) {
    const Recording all = read_all(save("call." + kind.extension, kind.bytes()));
    EXPECT_TRUE(climbs(all)) << kind.name();
    EXPECT_EQ(all.warnings, "") << kind.name();
  }
  EXPECT_TRUE(climbs(read_all(save("really a wav.ul", wave({ladder(0)})))));
}

TEST(Formats, ThoseThatCannotBeReadAreNamedWithARemedy) {
  const std::string noise = wave({hiss(1, 1)}).substr(44);
  const std::tuple<const char*, std::string, const char*, const char*> files[] = {
      {"a.amr", "\2#!SILK_V3", "SILK", "convert"},   {"a.silk", "#!SILK_V3", "SILK", "convert"},
      {"a.ds2", "\3ds2", "DS2", "export"},           {"a.dss", "\2dss", "DSS", "export"},
      {"b.dss", "\3enc", "encrypted DSS", "export"}, {"a.msv", "MS_VOICE", "Sony", "export"},
      {"a.raw", "", "raw audio", "convert"},         {"a.vox", "", "raw audio", "convert"}};
  for (const auto& [name, start, format, remedy] : files) {
    const std::string message = refusal(save(name, start + noise));
    EXPECT_TRUE(mentions(message, format));
    EXPECT_TRUE(mentions(message, remedy));
    EXPECT_FALSE(mentions(message, "playlist"));
  }
  std::string unknown_codec = wave({ladder(0)});
  unknown_codec.replace(20, 2, "\x25\x01");
  EXPECT_TRUE(mentions(refusal(encoded(unknown_codec)), "cannot be decoded"));
}

}  // namespace
}  // namespace harken::media
