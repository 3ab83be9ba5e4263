#pragma once

#include <memory>
#include <vector>

#include "harken/engine.h"
#include "runtime/family.h"
#include "runtime/scheduler.h"

namespace harken::engine {

// One model on some devices: a scheduler for each, behind one Recogniser.
class Loaded final : public runtime::Recogniser {
 public:
  struct Worker {
    kernels::Device device;
    std::unique_ptr<runtime::Scheduler> scheduler;
  };

  Loaded(const runtime::StoredModel& stored, const std::vector<kernels::Device>& devices,
         const EngineOptions& options, runtime::Profile* profile);

  [[nodiscard]] const runtime::Traits& traits() const override { return traits_; }
  [[nodiscard]] std::vector<int> tokenize(std::string_view text) const override {
    return workers.front().scheduler->model().tokenize(text);
  }
  [[nodiscard]] int capacity() const override { return info.batch; }
  runtime::Ticket submit(runtime::Request request, std::shared_ptr<base::Bell> bell) override;
  // Throws what stopped the devices, once all of them have stopped.
  void check_devices() const;

  EngineInfo info;
  std::vector<Worker> workers;

 private:
  runtime::Traits traits_;
};

}  // namespace harken::engine
