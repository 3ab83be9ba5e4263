#include "cpu/storage.h"

#include <fmt/core.h>

#include <new>

#include "core/system_cpu.h"
#include "harken/error.h"

namespace harken::kernels::cpu {

Bytes allocate_bytes(size_t count) {
  const bool huge = count >= huge_page_bytes;
  const std::align_val_t alignment{huge ? huge_page_bytes : line_bytes};
  void* memory = operator new(count, alignment, std::nothrow);
  if (memory == nullptr) {
    throw Error(ErrorCode::out_of_memory,
                fmt::format("cannot allocate {} MB of memory; use a smaller model or batch",
                            ceil_div(count, 1'000'000)));
  }
  return {static_cast<std::byte*>(memory),
          [alignment](std::byte* start) { operator delete(start, alignment); }};
}

Bytes Slabs::allocate(size_t count) {
  constexpr size_t slab_bytes = 32 * huge_page_bytes;
  const auto on_huge_pages = [](size_t bytes) {
    Bytes memory = allocate_bytes(bytes);
    prefer_huge_pages(memory.get(), bytes);
    return memory;
  };
  if (count < slab_bytes / 1024 || count > slab_bytes / 4) return on_huge_pages(count);
  const std::lock_guard lock(mutex_);
  Bytes slab = current_.lock();
  if (!slab || used_ + count > slab_bytes) {
    slab = on_huge_pages(slab_bytes);
    current_ = slab;
    used_ = 0;
  }
  Bytes piece(slab, slab.get() + used_);
  used_ += round_up(count, line_bytes);
  return piece;
}

}  // namespace harken::kernels::cpu
