// The track and the channel that a person would choose.
#include "audio/ladder.h"

namespace harken::media {
namespace {

// A file whose tracks are these signals, in order.
fs::path film(const std::vector<Signal>& tracks, const std::string& options,
              const std::string& extension) {
  std::string inputs = "-i IN -f lavfi -i color=s=32x32:d=8",
              maps = " -map 1 -c:v mpeg2video -c:a aac ";
  for (size_t i = 0; i < tracks.size(); ++i) {
    inputs += " -i " + save(std::to_string(i) + ".wav", wave({tracks[i]})).string();
    maps += "-map " + std::to_string(i + 2) + " -disposition:a:" + std::to_string(i) + " 0 ";
  }
  return convert({0}, inputs + maps + options, "film." + extension);
}

TEST(Tracks, AreChosenByLanguageAndThenByTheDefaultFlag) {
  for (const std::string extension : {"mkv", "mp4", "ts"}) {
    SCOPED_TRACE(extension);
    const fs::path path = film({ladder(0), ladder(1), ladder(2)},
                               "-metadata:s:a:0 language=ger -metadata:s:a:1 language=eng "
                               "-metadata:s:a:2 language=nld -disposition:a:1 default",
                               extension);
    const int usual = extension == "ts" ? 0 : 1;  // It has no such flag.
    const Recording unasked = read_all(path);
    EXPECT_TRUE(climbs(unasked, usual));
    EXPECT_TRUE(mentions(unasked.warnings, "track " + std::to_string(usual) + " was used"));
    EXPECT_TRUE(climbs(read_all(path, {.language = "de"}), 0));
    EXPECT_TRUE(climbs(read_all(path, {.language = "nl"}), 2));
    EXPECT_TRUE(climbs(read_all(path, {.language = "ja"}), usual));
    EXPECT_TRUE(climbs(read_all(path, {.track = 2, .language = "de"}), 2));
  }
}

TEST(Tracks, ACommentaryIsUsedOnlyWhenAskedFor) {
  const std::pair<const char*, const char*> marks[] = {
      {"mkv", "-disposition:a:0 comment+default"},
      {"mkv", "-metadata:s:a:0 title=Director's_Commentary"},
      {"mp4", "-metadata:s:a:0 handler_name=Audiokommentar"},
      {"ts", "-disposition:a:0 visual_impaired"}};
  for (const auto& [extension, mark] : marks) {
    const fs::path path = film({ladder(0), ladder(1)},
                               std::string("-metadata:s:a:0 language=eng ") + mark, extension);
    EXPECT_TRUE(climbs(read_all(path, {.language = "en"}), 1)) << mark;
    EXPECT_TRUE(climbs(read_all(path, {.track = 0}), 0)) << mark;
  }
}

TEST(Tracks, ASilentOneIsUsedOnlyWhenAskedFor) {
  for (const char* extension : {"mkv", "mov"}) {
    const fs::path path =
        film({zeros(8), hiss(8, 1e-4F), ladder(0)}, "-disposition:a:0 default", extension);
    EXPECT_TRUE(climbs(read_all(path))) << extension;
    EXPECT_TRUE(find_steps(read_all(path, {.track = 0}).samples()).empty()) << extension;
  }
  const fs::path late = film({join({zeros(20), ladder(0)}), ladder(1)}, "", "mkv");
  EXPECT_TRUE(climbs(read_all(late), 0, 20));
}

TEST(Tracks, TheirTitlesAreShownAsText) {
  const fs::path path = film(
      {ladder(0), ladder(1)},
      "-metadata:s:a:1 title=a\x1b[2J\xff\xc2\x9b\xe2\x80\xaez" + std::string(999, '!'), "mkv");
  const std::string warnings = read_all(path).warnings;
  EXPECT_TRUE(mentions(warnings, "\"a[2Jz!!!"));
  EXPECT_LT(warnings.size(), 300U);
}

fs::path surround(const audio::Channels& channels, const std::string& name) {
  const std::string path = save("channels.wav", wave(channels)).string();
  return convert({0}, "-i IN -i " + path + " -map 1 -ar 48000", name);
}

TEST(Channels, TheCentreOfASurroundMixIsUsedAlone) {
  const Signal voice = join({zeros(5), mix({}, 0.2F, sentence())}), none(voice.size());
  Signal music = join({ladder(0), ladder(1)});
  music.resize(voice.size());
  for (const audio::Channels& channels : {audio::Channels{music, music, voice, none, music, music},
                                          {music, music, voice, none, none, none, music, music}}) {
    for (const char* name : {"a.flac", "a.m4a", "a.opus", "a.wav"}) {
      EXPECT_GT(likeness(read_all(surround(channels, name)).samples(), sentence(), 5), 0.9) << name;
    }
  }
}

TEST(Channels, SpeechBesideTheCentreIsKept) {
  const Signal first = join({sentence(), zeros(1 + seconds(sentence()))});
  const Signal second = join({zeros(1 + seconds(sentence())), sentence()});
  const Signal none(first.size()), room = hiss(seconds(first), 0.002F);
  for (const audio::Channels& channels : {audio::Channels{second, none, first, none, none, none},
                                          {first, second, none, none, none, none},
                                          {first, second, room, none, none, none}}) {
    const Signal mixed = read_all(surround(channels, "a.flac")).samples();
    EXPECT_GT(likeness(mixed, sentence()), 0.9);
    EXPECT_GT(likeness(mixed, sentence(), 1 + seconds(sentence())), 0.9);
  }
}

TEST(Channels, OneCanBeChosen) {
  const std::string bytes = wave({ladder(0), ladder(1), ladder(2)});
  for (int channel = 0; channel < 3; ++channel) {
    EXPECT_TRUE(read_all(encoded(bytes), {.channel = channel}).samples() == ladder(channel));
  }
  EXPECT_TRUE(mentions(refusal(encoded(bytes), {.channel = 3}), "no channel 3; it has 3"));
  const Recording narrowing = read_all(encoded(bytes + wave({ladder(0)})), {.channel = 2});
  EXPECT_TRUE(climbs(narrowing, 0, ladder_seconds));
  EXPECT_TRUE(mentions(narrowing.warnings, "no channel 2"));
}

}  // namespace
}  // namespace harken::media
