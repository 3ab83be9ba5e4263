#include "audio/core_queue.h"

#include <gtest/gtest.h>

#include <array>

namespace harken::audio {
namespace {

TEST(CoreQueue, LendsSoManyCoresInOrderOfAsking) {
  CoreQueue queue(std::chrono::hours(1));
  std::array<base::Bell, 5> bells;
  const auto holders = [&](const std::vector<int>& asking) {
    std::vector<int> found;
    for (const int i : asking) {
      if (queue.borrow(bells[i], 2)) found.push_back(i);
    }
    return found;
  };
  EXPECT_EQ(holders({0, 1, 2, 3, 4}), (std::vector{0, 1}));
  queue.give_back(bells[2]);  // It leaves the line.
  queue.give_back(bells[0]);
  bells[3].wait();
  EXPECT_EQ(holders({0, 4, 3, 1}), (std::vector{3, 1}));
  queue.give_back(bells[1]);
  EXPECT_EQ(holders({0, 4, 3}), (std::vector{4, 3}));
}

TEST(CoreQueue, TakesACoreBackFromABorrowerThatIsStuck) {
  CoreQueue queue(std::chrono::seconds(0));
  base::Bell stuck, next;
  EXPECT_TRUE(queue.borrow(stuck, 1));
  EXPECT_TRUE(queue.borrow(next, 1));
}

}  // namespace
}  // namespace harken::audio
