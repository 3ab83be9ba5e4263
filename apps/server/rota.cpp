#include "server/rota.h"

#include <algorithm>

#include "server/limits.h"

namespace harken::server {
namespace {

constexpr uint64_t small_upload_bytes = 4'000'000;  // A minute of 24 kHz WAV or of MP3 fits.
constexpr double first_turn_seconds = 120;

int places_for(int concurrency) { return std::max(concurrency, least_places); }

}  // namespace

Rota::Rota(int concurrency)
    : small_(places_for(concurrency)),
      large_(places_for(concurrency)),
      long_(places_for(concurrency)),
      heavy_(max_large_indexes) {}

void Rota::make_room(const Gate& places) {
  if (&places == &heavy_) return;
  const std::lock_guard lock(mutex_);
  Turn* furthest = nullptr;
  int leaving = 0;
  for (Turn* turn : turns_) {
    if (&turn->first_places_ != &places) continue;
    leaving += turn->stage_ == Turn::Stage::interrupted ? 1 : 0;
    const double to_beat = furthest != nullptr ? furthest->position.load() : first_turn_seconds;
    if (turn->stage_ == Turn::Stage::first && turn->position >= to_beat) furthest = turn;
  }
  if (furthest == nullptr || places.waiting() <= leaving) return;
  if (Gate::Pass place = long_.try_enter()) {
    furthest->place_ = std::move(place);
    furthest->stage_ = Turn::Stage::last;
  } else {
    furthest->stage_ = Turn::Stage::interrupted;
    furthest->stop_ = true;
  }
}

Rota::Turn::Turn(Rota& rota, uint64_t bytes, bool heavy, std::atomic<bool>& stop)
    : rota_(rota),
      bytes_(bytes),
      first_places_(heavy                         ? rota.heavy_
                    : bytes <= small_upload_bytes ? rota.small_
                                                  : rota.large_),
      stop_(stop) {
  const std::lock_guard lock(rota_.mutex_);
  rota_.turns_.push_back(this);
}

Rota::Turn::~Turn() {
  const std::lock_guard lock(rota_.mutex_);
  rota_.turns_.remove(this);
}

void Rota::Turn::wait(const std::function<void()>& meanwhile) {
  std::unique_lock lock(rota_.mutex_);
  const bool first = stage_ == Stage::waiting;
  if (!first) stage_ = Stage::last;
  place_.reset();
  stop_ = false;
  lock.unlock();
  // The places for long work go in order of arrival.
  Gate::Pass place = (first ? first_places_ : rota_.long_).enter(first ? bytes_ : 0, [&] {
    meanwhile();
    if (first) rota_.make_room(first_places_);
  });
  lock.lock();
  place_ = std::move(place);
  if (first) stage_ = Stage::first;
}

}  // namespace harken::server
