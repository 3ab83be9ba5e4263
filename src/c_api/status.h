// The edge where exceptions become statuses.
#pragma once

#include <span>
#include <string>

#include "harken/error.h"
#include "harken/harken.h"

namespace harken::c_api {

// For a catch block: keeps the message for harken_last_error.
harken_status current_failure() noexcept;

template <typename Work>
harken_status guarded(Work work) noexcept {
  try {
    work();
    return HARKEN_OK;
  } catch (...) {
    return current_failure();
  }
}

template <typename Pointer>
Pointer required(Pointer pointer, const char* name) {
  if (pointer == nullptr) throw Error(ErrorCode::invalid_argument, std::string(name) + " is NULL");
  return pointer;
}

template <typename Item>
std::span<const Item> array(const Item* items, size_t count, const char* name) {
  return {count > 0 ? required(items, name) : items, count};
}

// Stores what `make` returns, or NULL if it fails.
template <typename Result, typename Make>
harken_status produce(Result** result, Make make) noexcept {
  return guarded([&] {
    *required(result, "the place for the result") = nullptr;
    *result = make();
  });
}

}  // namespace harken::c_api
