// Counts a device's memory, and remembers which back end each allocation belongs to.
#pragma once

#include <atomic>
#include <memory>

#include "core/backend.h"

namespace harken::kernels {

struct Ledger {
  std::atomic<size_t> bytes = 0;
  std::atomic<size_t> peak = 0;
};

// The deleter of a counted object. Back ends see the object itself, with no wrapper around it.
struct Entry {
  std::shared_ptr<Backend> owner;
  std::shared_ptr<Ledger> ledger;
  std::shared_ptr<const void> object;
  size_t bytes = 0;

  void operator()(const void* /*object*/) {
    object.reset();
    ledger->bytes -= bytes;
  }
};

// A back end counts its own workspace with no owner.
template <typename Object>
std::shared_ptr<Object> counted(const std::shared_ptr<Object>& object,
                                const std::shared_ptr<Backend>& owner,
                                const std::shared_ptr<Ledger>& ledger) {
  const size_t bytes = object->bytes();
  const size_t total = ledger->bytes += bytes;
  size_t peak = ledger->peak;
  while (total > peak && !ledger->peak.compare_exchange_weak(peak, total)) {
  }
  return {object.get(), Entry{.owner = owner, .ledger = ledger, .object = object, .bytes = bytes}};
}

template <typename Object>
bool belongs_to(const std::shared_ptr<Object>& object, const Backend& backend) {
  const auto* entry = std::get_deleter<Entry>(object);
  return entry != nullptr && entry->owner.get() == &backend;
}

}  // namespace harken::kernels
