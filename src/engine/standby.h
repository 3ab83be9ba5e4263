#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <thread>

#include "runtime/recogniser.h"

namespace harken::engine {

// A model that is downloaded and loaded when it is first wanted. That happens on a thread of its
// own, so callers can go on with other windows, or cancel. After a failure it rests for a minute.
class Standby {
 public:
  // It should give up soon after its argument becomes true.
  using Load = std::function<std::unique_ptr<runtime::Recogniser>(const std::atomic<bool>&)>;

  explicit Standby(Load load) : load_(std::move(load)) {}
  explicit Standby(std::unique_ptr<runtime::Recogniser> loaded) : model_(std::move(loaded)) {}
  ~Standby();

  // Null unless it is loaded.
  [[nodiscard]] runtime::Recogniser* peek() const;
  // As `peek`, but starts loading it, and rings `bell` when that has ended. Throws if it failed.
  runtime::Recogniser* poll(const std::shared_ptr<base::Bell>& bell);
  // Throws ErrorCode::cancelled soon after `cancel`, if there is one, becomes true.
  runtime::Recogniser& wait(const std::atomic<bool>* cancel = nullptr);

 private:
  void load();

  Load load_;
  mutable std::mutex mutex_;
  std::unique_ptr<runtime::Recogniser> model_;
  bool loading_ = false;
  std::exception_ptr failure_;
  std::chrono::steady_clock::time_point next_try_;
  std::vector<std::shared_ptr<base::Bell>> bells_;
  std::atomic<bool> closing_ = false;
  std::thread thread_;
};

}  // namespace harken::engine
