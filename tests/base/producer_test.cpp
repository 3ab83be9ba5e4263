#include "base/producer.h"

#include <gtest/gtest.h>

#include <atomic>
#include <stdexcept>

namespace harken::base {
namespace {

struct Item {
  int number = 0;
  std::thread::id maker;
  bool last = false;
};

TEST(Producer, KeepsItsOrderAsItsThreadComesAndGoes) {
  constexpr int count = 200, spell = 10, depth = 3;
  std::atomic<bool> threaded = false;
  int made = 0;
  const auto make = [&] {
    const int number = made++;
    return Item{number, std::this_thread::get_id(), made == count};
  };
  Producer<Item> producer(depth, make, nullptr, [&] { return threaded.load(); });
  for (int i = 0; i < count; ++i) {
    threaded = i / spell % 2 == 1;
    const Item item = producer.take();
    EXPECT_EQ(item.number, i);
    if (i % spell > depth) {
      EXPECT_EQ(item.maker != std::this_thread::get_id(), threaded) << i;
    }
  }
  EXPECT_EQ(made, count);
}

TEST(Producer, MakesNothingAfterAFailure) {
  for (const bool threaded : {false, true}) {
    int calls = 0;
    const auto make = [&] { return ++calls < 2 ? Item() : throw std::runtime_error("broken"); };
    Producer<Item> producer(4, make, nullptr, [&] { return threaded; });
    producer.take();
    EXPECT_THROW(producer.take(), std::runtime_error);
    EXPECT_THROW(producer.take(), std::runtime_error);
    EXPECT_EQ(calls, 2);
  }
}

}  // namespace
}  // namespace harken::base
