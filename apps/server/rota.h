#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <list>
#include <mutex>

#include "server/gate.h"

namespace harken::server {

// Says which uploads may be open in an engine. Those that are share the device window by window,
// but each takes memory, so their number is bounded.
//
// An upload starts in a first place; small and large files each have their own. When others wait
// for one, the upload that has got furthest moves to a place for long work. If those are all taken
// it is interrupted, and goes on from where it was once it has one. That happens to it only once.
// The few files that take far more memory than others have places apart, and keep them to the end.
class Rota {
 public:
  class Turn {
   public:
    // `stop` is for the engine's `cancel`. An interruption sets it, and `wait` clears it.
    Turn(Rota& rota, uint64_t bytes, bool heavy, std::atomic<bool>& stop);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

    // Waits for a place, at the start or after an interruption. `meanwhile` gives up by throwing.
    void wait(const std::function<void()>& meanwhile);

    std::atomic<double> position = 0;  // Seconds of the recording that are done.

   private:
    friend class Rota;
    enum class Stage { waiting, first, interrupted, last };

    Rota& rota_;
    uint64_t bytes_;
    Gate& first_places_;
    std::atomic<bool>& stop_;
    // Guarded by the rota's mutex.
    Stage stage_ = Stage::waiting;
    Gate::Pass place_;
  };

  // `concurrency` uploads keep the engine busy.
  explicit Rota(int concurrency);

 private:
  void make_room(const Gate& places);

  std::mutex mutex_;
  std::list<Turn*> turns_;
  Gate small_;
  Gate large_;
  Gate long_;
  Gate heavy_;
};

}  // namespace harken::server
