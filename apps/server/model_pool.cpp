#include "server/model_pool.h"

#include <fmt/core.h>

#include <algorithm>

#include "server/net/http.h"

namespace harken::server {

ModelPool::ModelPool(const ServerOptions& options) : options_(options) {
  for (const std::string& model : options.models) {
    Entry& entry = entries_.emplace_back();
    entry.options = options.engine;
    entry.options.model = model;
    const EngineInfo& info = load(entry)->engine.info();
    entry.model->engine.check(options.defaults);
    entry.multilingual = info.multilingual;
    // Clients see the name, so it leaves out the folders of a model given by its path.
    entry.name = info.model.substr(info.model.find_last_of("/\\") + 1);
    // The default depends on free memory, and must not change at a later load.
    if (model.empty()) entry.options.model = info.model;
  }
  if (options.unload_after > 0) unloader_ = std::thread([this] { unload_idle(); });
}

ModelPool::~ModelPool() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  closed_.notify_one();
  if (unloader_.joinable()) unloader_.join();
}

std::shared_ptr<LoadedModel> ModelPool::load(Entry& entry) {
  const std::lock_guard one_loader(entry.loading);
  std::unique_lock lock(mutex_);
  if (!entry.model) {
    lock.unlock();
    auto model = std::make_shared<LoadedModel>(entry.options);
    const EngineInfo& info = model->engine.info();
    options_.log(fmt::format("loaded {} ({}) on {}", info.model, info.weights, info.device));
    for (const std::string& warning : info.warnings) options_.log("warning: " + warning);
    lock.lock();
    entry.model = std::move(model);
  }
  entry.last_used = Clock::now();
  return entry.model;
}

std::shared_ptr<LoadedModel> ModelPool::acquire(const std::string& name) {
  const std::string wanted = lower_case(trimmed(name));
  const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return lower_case(entry.name) == wanted || lower_case(entry.options.model) == wanted;
  });
  return load(found != entries_.end() ? *found : entries_.front());
}

std::vector<ModelPool::Description> ModelPool::list() {
  const std::lock_guard lock(mutex_);
  std::vector<Description> all;
  all.reserve(entries_.size());
  for (const Entry& entry : entries_) {
    all.push_back({entry.name, entry.multilingual, entry.model != nullptr});
  }
  return all;
}

void ModelPool::unload_idle() {
  const std::chrono::duration<double> idle(options_.unload_after);
  std::unique_lock lock(mutex_);
  while (!closed_.wait_for(lock, std::chrono::milliseconds(500), [&] { return closing_; })) {
    for (Entry& entry : entries_) {
      if (entry.model.use_count() > 1) entry.last_used = Clock::now();
      if (!entry.model || Clock::now() - entry.last_used < idle) continue;
      entry.model.reset();
      options_.log("unloaded " + entry.name);
    }
  }
}

}  // namespace harken::server
