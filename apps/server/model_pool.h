#pragma once

#include <chrono>
#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "harken/engine.h"
#include "server/rota.h"
#include "server/server.h"

namespace harken::server {

struct LoadedModel {
  explicit LoadedModel(const EngineOptions& options)
      : engine(options), rota(engine.concurrency()) {}

  Engine engine;
  Rota rota;
};

// The served models. All are loaded at the start; an idle one may be unloaded until it is needed.
// One whose device has failed is loaded afresh, again and again until that works.
class ModelPool {
 public:
  explicit ModelPool(const ServerOptions& options);
  ~ModelPool();

  struct Description {
    std::string name;
    std::vector<std::string> languages;
    bool loaded = true;
  };
  [[nodiscard]] std::vector<Description> list();

  // Any name that is not served means the first model.
  std::shared_ptr<LoadedModel> acquire(const std::string& name);
  [[nodiscard]] std::string name_of(const std::string& name) { return find(name).name; }
  // False from a device's failure until its model is back.
  [[nodiscard]] bool healthy();

 private:
  struct Entry {
    EngineOptions options;
    std::string name;
    std::vector<std::string> languages;
    std::mutex loading;
    std::shared_ptr<LoadedModel> model;  // Guarded by the pool's mutex, as is what follows.
    Clock::time_point last_used;
    std::string failure;  // Empty unless it is waiting to be loaded afresh.
    Clock::time_point next_try;
  };

  std::shared_ptr<LoadedModel> load(Entry& entry);
  Entry& find(const std::string& name);
  void notice_failure(Entry& entry);  // With the mutex held.
  void revive(Entry& entry);
  void tend();

  const ServerOptions& options_;
  std::list<Entry> entries_;
  std::mutex mutex_;
  std::condition_variable closed_;
  bool closing_ = false;
  std::thread tender_;
};

}  // namespace harken::server
