#include "server/model_pool.h"

#include <fmt/core.h>

#include <algorithm>

#include "server/net/http.h"

namespace harken::server {
namespace {

constexpr auto between_revivals = std::chrono::seconds(5);

}  // namespace

ModelPool::ModelPool(const ServerOptions& options) : options_(options) {
  for (const std::string& model : options.models) {
    Entry& entry = entries_.emplace_back();
    entry.options = options.engine;
    entry.options.model = model;
    entry.options.loads_both = true;  // A request never causes a download.
    const EngineInfo& info = load(entry)->engine.info();
    entry.model->engine.check(options.defaults);
    entry.languages = info.languages;
    // Clients see the name, so it leaves out the folders of a model given by its path.
    entry.name = info.model.substr(info.model.find_last_of("/\\") + 1);
    // The default depends on free memory, and must not change at a later load.
    if (model.empty()) entry.options.model = info.model;
  }
  tender_ = std::thread([this] { tend(); });
}

ModelPool::~ModelPool() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  closed_.notify_one();
  tender_.join();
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
    entry.failure.clear();
  }
  entry.last_used = Clock::now();
  return entry.model;
}

ModelPool::Entry& ModelPool::find(const std::string& name) {
  const std::string wanted = base::folded(name);
  const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return base::lower_case(entry.name) == wanted ||
           base::lower_case(entry.options.model) == wanted;
  });
  return found != entries_.end() ? *found : entries_.front();
}

std::shared_ptr<LoadedModel> ModelPool::acquire(const std::string& name) {
  Entry& entry = find(name);
  {
    const std::lock_guard lock(mutex_);
    notice_failure(entry);
    if (!entry.failure.empty()) throw HttpError(503, entry.failure);
  }
  return load(entry);
}

bool ModelPool::healthy() {
  const std::lock_guard lock(mutex_);
  for (Entry& entry : entries_) notice_failure(entry);
  return std::ranges::all_of(entries_, [](const Entry& entry) { return entry.failure.empty(); });
}

void ModelPool::notice_failure(Entry& entry) {
  if (!entry.model || !entry.failure.empty()) return;
  try {
    entry.model->engine.check(options_.defaults);
  } catch (const std::exception& error) {
    entry.failure = error.what();
    options_.log(fmt::format("{} has stopped: {}", entry.name, entry.failure));
  }
}

void ModelPool::revive(Entry& entry) {
  std::string failure;
  try {
    load(entry);
  } catch (const std::exception& error) {
    failure = error.what();
  }
  const std::lock_guard lock(mutex_);
  entry.next_try = Clock::now() + between_revivals;
  if (failure.empty() || failure == entry.failure) return;
  entry.failure = failure;
  options_.log(fmt::format("{} cannot be loaded again: {}", entry.name, failure));
}

std::vector<ModelPool::Description> ModelPool::list() {
  const std::lock_guard lock(mutex_);
  std::vector<Description> all;
  all.reserve(entries_.size());
  for (const Entry& entry : entries_) {
    all.push_back({entry.name, entry.languages, entry.model != nullptr});
  }
  return all;
}

void ModelPool::tend() {
  const std::chrono::duration<double> idle(options_.unload_after);
  std::unique_lock lock(mutex_);
  while (!closed_.wait_for(lock, std::chrono::milliseconds(500), [&] { return closing_; })) {
    for (Entry& entry : entries_) {
      notice_failure(entry);
      if (entry.model.use_count() > 1) entry.last_used = Clock::now();
      const bool failed = !entry.failure.empty();
      const bool unused = entry.model && idle.count() > 0 && Clock::now() - entry.last_used >= idle;
      if (failed ? Clock::now() < entry.next_try : !unused) continue;
      // Freeing a device may be slow, and the probes must not wait for it.
      std::shared_ptr<LoadedModel> old = std::move(entry.model);
      lock.unlock();
      old.reset();
      failed ? revive(entry) : options_.log("unloaded " + entry.name);
      lock.lock();
    }
  }
}

}  // namespace harken::server
