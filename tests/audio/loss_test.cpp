// Files are joined, cut, damaged and re-timed at random. Whatever is then lost must be named.
// HARKEN_TEST_ROUNDS sets how many inputs are tried.
#include "audio/ladder.h"

namespace harken::media {
namespace {

enum Trait {
  states_length = 1,  // So a cut shows.
  stamped = 2,        // So it can be re-timed, and lost bytes show.
  signed_start = 4,   // So it is found after a file of another kind.
};

std::vector<std::pair<Kind, int>> kinds_and_traits() {
  return {{{"wav", ""}, states_length | signed_start},
          {{"aiff", ""}, states_length | signed_start},
          {{"flac", ""}, states_length | signed_start},
          {{"mp3", "-ar 44100 -b:a 64k"}, states_length},
          {{"aac", "-ar 48000 -b:a 96k"}, 0},
          {{"ac3", "-ar 48000"}, 0},
          {{"ogg", "-ar 44100 -q:a 8"}, states_length | signed_start},
          {{"opus", "-b:a 64k"}, states_length | signed_start},
          {{"m4a", ""}, states_length | signed_start},
          {{"m4a", "-movflags faststart"}, states_length | signed_start},
          {{"mp4", "-movflags empty_moov -frag_duration 1000000"}, stamped | signed_start},
          {{"webm", "-cluster_time_limit 1000"}, states_length | stamped | signed_start},
          {{"webm", "-live 1 -cluster_time_limit 1000"}, stamped | signed_start},
          {{"mkv", with_picture("-c:v mpeg4 -c:a aac")}, states_length | stamped | signed_start},
          {{"flv", "-c:a aac"}, states_length | stamped | signed_start},
          {{"wma", "-ar 44100"}, states_length | signed_start},
          {{"avi", with_picture("-b:a 64k")}, states_length | signed_start},
          {{"ts", with_picture("-ar 48000 -b:a 64k")}, stamped}};
}

struct Part {
  std::string bytes, story;
  int due = steps;    // So many of its steps must be heard, or their loss named.
  bool whole = true;  // All must be heard, at these times from its start.
  double pause = 0;   // In the middle.
};

Part make_part(const Kind& kind, int traits, int number, std::mt19937& random) {
  Part part{kind.bytes(number), kind.name()};
  const size_t size = part.bytes.size(), at = random() % size,
               length = std::min<size_t>(1 + random() % 8000, size - at);
  const std::string where =
      " " + std::to_string(length) + " at " + std::to_string(at) + " of " + std::to_string(size);
  const auto action = random() % 7;
  if (action < 2) return part;
  if (action == 2) {
    if ((traits & stamped) == 0) return part;
    part.pause = 5;
    part.bytes = kind.bytes(number, with_pause(part.pause));
    part.story += ", re-timed";
    return part;
  }
  part.whole = false;
  // Where the signature is gone, nothing shows that a recording was there.
  if (at < 200) return make_part(kind, traits, number, random);
  if (action == 3) {
    part.bytes.resize(at);
    part.story += ", cut" + where;

  } else if (action == 4) {
    part.bytes[at] = static_cast<char>(part.bytes[at] ^ 1 << random() % 8);
    part.story += ", flipped" + where;
  } else {
    for (size_t i = at; i < at + length; ++i)
      part.bytes[i] = static_cast<char>(action == 5 ? 0 : random());
    part.story += (action == 5 ? ", zeroed" : ", scrambled") + where;
  }
  // With no stated length, nothing shows that there was more after the last bytes to survive.
  const bool ends_it = action == 3 || at + length + 1000 > size;
  if (ends_it && (traits & states_length) == 0) part.due = static_cast<int>(steps * at / size) - 3;
  return part;
}

void check(const std::vector<Part>& parts, const Recording& all) {
  const Heard heard = find_steps(all.samples());
  for (int number = 0; number < std::ssize(parts); ++number) {
    const Part& part = parts[number];
    const int first = number * steps;
    if (part.whole && heard.contains(first)) {
      const double start = heard.at(first).front();
      EXPECT_TRUE(climbs(heard, first, steps / 2 - 1, start));
      EXPECT_TRUE(climbs(heard, first + steps / 2 + 1, steps / 2 - 1, start + 4.5 + part.pause));
    }
    for (int step = first; step < first + part.due; ++step) {
      if (heard.contains(step)) continue;
      const auto next = heard.upper_bound(step);
      const double from = next == heard.begin() ? 0 : std::prev(next)->second.back();
      const double to = next == heard.end() ? all.duration : next->second.front();
      EXPECT_FALSE(part.whole) << "step " << step << " of a sound part is lost";
      ASSERT_TRUE(names_time(all.warnings, from - 1, to + 1))
          << "step " << step << " is lost between " << from << " and " << to;
    }
  }
}

TEST(Losses, AreAlwaysNamed) {
  const char* asked = std::getenv("HARKEN_TEST_ROUNDS");
  const int rounds = asked != nullptr ? std::stoi(asked) : 400;
  const auto kinds = kinds_and_traits();
  int refused = 0;
  for (int seed = 0; seed < rounds; ++seed) {
    std::mt19937 random(seed);
    std::vector<Part> parts;
    std::string bytes, story = "seed " + std::to_string(seed);
    const auto* kind = &kinds[random() % std::size(kinds)];
    for (int number = 0, count = 1 + static_cast<int>(random() % 3); number < count; ++number) {
      const auto* other = &kinds[random() % std::size(kinds)];
      if (number > 0 && (other->second & signed_start) != 0 && random() % 2 == 0) kind = other;
      parts.push_back(make_part(kind->first, kind->second, number, random));
      bytes += parts.back().bytes;
      story += "; " + parts.back().story;
    }
    SCOPED_TRACE(story);
    try {
      const Recording all = read_all(encoded(bytes));
      SCOPED_TRACE(all.warnings);
      check(parts, all);
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::bad_input) << error.what();
      EXPECT_TRUE(std::ranges::none_of(parts, &Part::whole)) << error.what();
      ++refused;
    }
  }
  EXPECT_LT(refused, rounds / 20);
}

}  // namespace
}  // namespace harken::media
