#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "core/backend.h"
#include "core/ledger.h"
#include "core/tuning.h"

namespace harken::kernels {

struct Device::State {
  std::shared_ptr<Backend> backend;
  DeviceInfo info;
  std::shared_ptr<Ledger> ledger = std::make_shared<Ledger>();

  std::mutex upload_mutex;
  std::unique_ptr<Stream> upload_stream;  // Made on first use.
  std::mutex arena_mutex;
  std::unique_ptr<Tuning> tuning = std::make_unique<Tuning>();

  [[nodiscard]] std::shared_ptr<Buffer> allocate(const char* operation, size_t bytes) const;
  // `matrix` has been checked, and is in its final format unless it is to be rounded.
  [[nodiscard]] PackedMatrix pack_bands(const HostMatrix& matrix,
                                        Rounding rounding = Rounding::none) const;
};

// Throws unless every operand is the back end's or the recording's own scratch.
void check_owners(const Recording& recording, const Backend& backend);

struct Compiled {
  std::shared_ptr<Backend> backend;
  std::vector<Step> steps;
  std::unique_ptr<Replay> replay;  // Null where there are no steps.
};

}  // namespace harken::kernels
