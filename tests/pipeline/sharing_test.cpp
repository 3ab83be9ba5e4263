// How jobs share a recogniser.
#include "pipeline/scripted.h"
#include "runtime/queue_share.h"

namespace harken::media {
namespace {

// How many windows were urgent, and how many were not.
std::pair<int, int> urgency(double length, const TranscribeOptions& options) {
  Signal signal = talk(40);
  signal.resize(static_cast<size_t>(length * sample_rate));
  Scripted model;
  model.run(Samples{signal}, options);
  const auto urgent = std::ranges::count_if(model.requests, &runtime::Request::urgent);
  return {urgent, std::ssize(model.requests) - urgent};
}

TEST(Sharing, UrgencyFollowsTheAudioThatIsReallyThere) {
  for (const bool sequential : {false, true}) {
    const TranscribeOptions options{.sequential = sequential, .urgent_within = 60};
    const auto [urgent, ordinary] = urgency(60, options);
    EXPECT_GE(urgent, 2);
    EXPECT_EQ(ordinary, 0);
    EXPECT_EQ(urgency(60.5, options).first, 0);
    EXPECT_EQ(urgency(5, {.sequential = sequential}).first, 0);
  }
}

TEST(Sharing, ANewcomerGetsRoomBeforeThoseWhoHoldItAll) {
  Scripted model;
  const auto fill = [](runtime::QueueShare& share, int held) {
    while (share.has_room()) share.hold(++held);
    return held;
  };
  runtime::QueueShare first(model.queued, model.capacity());
  const int all = fill(first, 0);
  EXPECT_GT(all, model.capacity());
  {
    runtime::QueueShare second(model.queued, model.capacity());
    int held = fill(second, 0);
    EXPECT_GT(held, 0);
    for (int left = all - 1; left > all / 2; --left) {
      first.hold(left);
      if (held < all / 2) {
        EXPECT_FALSE(first.has_room());
      }
      held = fill(second, held);
    }
    EXPECT_EQ(held, all / 2);
  }
  EXPECT_EQ(fill(first, all / 2), all);
}

}  // namespace
}  // namespace harken::media
