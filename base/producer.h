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
// `bell`. While `threaded` says no, there is no such thread, and `take` makes each item itself.
template <class Item>
class Producer {
 public:
  Producer(
      size_t depth, std::function<Item()> make, Bell* bell = nullptr,
      std::function<bool()> threaded = [] { return true; })
      : depth_(depth), make_(std::move(make)), threaded_(std::move(threaded)), bell_(bell) {
    const std::lock_guard lock(mutex_);
    start_if_wanted();
  }

  ~Producer() {
    update([&] { closing_ = true; });
    if (thread_.joinable()) thread_.join();
  }

  // Whether `take` would not have to wait for another thread.
  bool ready(std::chrono::duration<double> patience) {
    std::unique_lock lock(mutex_);
    start_if_wanted();
    const auto settled = [&] { return !items_.empty() || !running_; };
    return patience.count() > 0 ? changed_.wait_for(lock, patience, settled) : settled();
  }

  Item take() {
    std::unique_lock lock(mutex_);
    start_if_wanted();
    changed_.wait(lock, [&] { return !items_.empty() || !running_; });
    if (items_.empty() && !failure_) {
      lock.unlock();
      make_one(nullptr);
      lock.lock();
    }
    if (items_.empty()) std::rethrow_exception(failure_);
    Item item = std::move(items_.front());
    items_.pop_front();
    changed_.notify_all();
    return item;
  }

 private:
  // With the mutex held.
  void start_if_wanted() {
    if (running_ || ended_ || !threaded_()) return;
    if (thread_.joinable()) thread_.join();
    thread_ = std::thread([this] {
      while (wait_for_room() && threaded_()) make_one(bell_);
      update([&] { running_ = false; }, bell_);
    });
    running_ = true;
  }

  void make_one(Bell* bell) try {
    Item item = make_();
    update([&] { ended_ = item.last, items_.push_back(std::move(item)); }, bell);
  } catch (...) {
    update([&] { ended_ = true, failure_ = std::current_exception(); }, bell);
  }

  bool wait_for_room() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return items_.size() < depth_ || closing_ || ended_; });
    return !closing_ && !ended_;
  }

  template <class Change>
  void update(Change change, Bell* bell = nullptr) {
    {
      const std::lock_guard lock(mutex_);
      change();
    }
    changed_.notify_all();
    if (bell != nullptr) bell->ring();
  }

  size_t depth_;
  std::function<Item()> make_;
  std::function<bool()> threaded_;
  Bell* bell_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Item> items_;
  std::exception_ptr failure_;
  bool running_ = false, ended_ = false, closing_ = false;
  std::thread thread_;
};

}  // namespace harken::base
