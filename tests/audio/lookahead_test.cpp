#include "audio/lookahead.h"

#include "audio/media.h"

namespace harken::media {
namespace {

struct Kind {
  const char* options;
  const char* name;
};

// Long enough for several runs, with digital silence in it.
const Signal& talk() {
  static const Signal signal = [] {
    std::vector<Signal> parts(11);
    for (int i = 0; i < 11; ++i) parts[i] = mix(sentence(), 1, hiss(4.5, 0.01F, i + 1));
    parts[7] = zeros(12);
    return join(parts);
  }();
  return signal;
}

class Helped : public testing::TestWithParam<Kind> {
 protected:
  static void expect_same(const std::string& bytes, audio::ReadOptions options = {}) {
    options.helpers = 0;
    const Recording alone = read_all(encoded(bytes), options);
    options.helpers = 3;
    const Recording helped = read_all(encoded(bytes), options);
    EXPECT_TRUE(helped.channels == alone.channels);
    EXPECT_EQ(helped.warnings, alone.warnings);
    EXPECT_EQ(helped.duration, alone.duration);
  }

  // The share of the packets that helpers decoded.
  static double share_helped(const std::string& file) {
    const std::atomic<bool> stop = false;
    audio::Bytes bytes(encoded(file), stop, 60);
    const uint64_t start = audio::skip_tags(bytes, 0);
    audio::Extent extent(bytes, start, audio::choose_format(bytes, start, ""));
    audio::Container container(bytes, extent, false);
    container.choose(0);
    auto codec = audio::open_codec(container.track());
    audio::Lookahead ahead(container);
    const auto frame = audio::own(av_frame_alloc());
    int all = 0, helped = 0;
    for (audio::Container::Packet packet; ahead.read(packet, codec, all > 9 ? 2 : 0); ++all) {
      ahead.decoded() ? ++helped : avcodec_send_packet(codec.get(), packet.data.get());
      while (ahead.take(*frame) || avcodec_receive_frame(codec.get(), frame.get()) == 0)
        ahead.note(*frame);
    }
    return 1.0 * helped / all;
  }
};

TEST_P(Helped, GivesTheSamplesAndWarningsOfASinglePass) {
  const std::string whole = load(convert(talk(), GetParam().options, GetParam().name));
  EXPECT_GT(share_helped(whole), 0.3);
  expect_same(whole);
  expect_same(whole, {.start = 7, .end = 50});
  std::string damaged = whole;
  damaged.replace(whole.size() * 3 / 4, 3000, 3000, '\x55');
  expect_same(damaged);
}

INSTANTIATE_TEST_SUITE_P(Codecs, Helped,
                         testing::Values(Kind{"-ar 44100 -ac 2", "long.flac"},
                                         Kind{"-ar 44100 -ac 2 -c:a alac", "long.m4a"},
                                         Kind{"-ar 44100 -ac 2 -q:a 7", "long.mp3"},
                                         Kind{"-ar 44100 -ac 2 -c:a libvorbis", "long.ogg"},
                                         Kind{"-ar 48000 -ac 2 -b:a 96k", "music.opus"},
                                         Kind{"-ac 2 -b:a 16k -application voip", "voice.webm"}),
                         [](const auto& info) { return std::to_string(info.index); });

}  // namespace
}  // namespace harken::media
