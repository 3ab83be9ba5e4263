#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>

#include "base/bell.h"

namespace harken::base {

// Calls `make` on a thread of its own, at most `depth` items ahead, until an item is marked `last`
// or it throws. The exception reaches `take` after the items that came before it. Either rings
// `bell`.
template <class Item>
class Producer {
 public:
  Producer(size_t depth, std::function<Item()> make, Bell* bell = nullptr)
      : depth_(depth), make_(std::move(make)), bell_(bell), thread_([this] { run(); }) {}

  ~Producer() {
    update([&] { closing_ = true; });
    thread_.join();
  }

  bool ready(std::chrono::duration<double> patience) {
    std::unique_lock lock(mutex_);
    return changed_.wait_for(lock, patience, [&] { return !items_.empty() || failure_; });
  }

  Item take() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !items_.empty() || failure_; });
    if (items_.empty()) std::rethrow_exception(failure_);
    Item item = std::move(items_.front());
    items_.pop_front();
    changed_.notify_all();
    return item;
  }

 private:
  void run() {
    try {
      for (bool last = false; !last && wait_for_room();) {
        Item item = make_();
        last = item.last;
        update([&] { items_.push_back(std::move(item)); });
      }
    } catch (...) {
      update([&] { failure_ = std::current_exception(); });
    }
  }

  bool wait_for_room() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return items_.size() < depth_ || closing_; });
    return !closing_;
  }

  template <class Change>
  void update(Change change) {
    const std::lock_guard lock(mutex_);
    change();
    changed_.notify_all();
    if (bell_ != nullptr) bell_->ring();
  }

  size_t depth_;
  std::function<Item()> make_;
  Bell* bell_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Item> items_;
  std::exception_ptr failure_;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace harken::base
