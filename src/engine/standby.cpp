#include "engine/standby.h"

#include <algorithm>

#include "audio/block.h"

namespace harken::engine {

Standby::~Standby() {
  closing_ = true;
  if (thread_.joinable()) thread_.join();
}

runtime::Recogniser* Standby::peek() const {
  const std::lock_guard lock(mutex_);
  return model_.get();
}

runtime::Recogniser* Standby::poll(const std::shared_ptr<base::Bell>& bell) {
  const std::lock_guard lock(mutex_);
  if (model_) return model_.get();
  if (!loading_) {
    if (failure_ && std::chrono::steady_clock::now() < next_try_) std::rethrow_exception(failure_);
    if (thread_.joinable()) thread_.join();
    thread_ = std::thread([this] { load(); });
    loading_ = true;
  }
  if (bell && std::ranges::count(bells_, bell) == 0) bells_.push_back(bell);
  return nullptr;
}

runtime::Recogniser& Standby::wait(const std::atomic<bool>* cancel) {
  const auto bell = std::make_shared<base::Bell>();
  while (true) {
    if (runtime::Recogniser* model = poll(bell)) return *model;
    audio::throw_if_stopped(cancel);
    bell->wait(std::chrono::milliseconds(20));
  }
}

void Standby::load() {
  std::unique_ptr<runtime::Recogniser> model;
  std::exception_ptr failure;
  try {
    model = load_(closing_);
  } catch (...) {
    failure = std::current_exception();
  }
  const std::lock_guard lock(mutex_);
  model_ = std::move(model);
  failure_ = failure;
  next_try_ = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  loading_ = false;
  for (const auto& bell : std::exchange(bells_, {})) bell->ring();
}

}  // namespace harken::engine
