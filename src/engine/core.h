#pragma once

#include <memory>
#include <vector>

#include "harken/engine.h"
#include "runtime/profile.h"
#include "runtime/scheduler.h"

namespace harken {

// One scheduler for each device, behind one Recogniser.
struct Engine::Core final : runtime::Recogniser {
  struct Worker {
    kernels::Device device;
    std::unique_ptr<runtime::Scheduler> scheduler;
  };

  [[nodiscard]] const runtime::Traits& traits() const override { return model; }
  [[nodiscard]] std::vector<int> tokenize(std::string_view text) const override {
    return workers.front().scheduler->model().tokenize(text);
  }
  [[nodiscard]] int capacity() const override { return info.batch; }
  runtime::Ticket submit(runtime::Request request, std::shared_ptr<base::Bell> bell) override;

  runtime::Traits model;
  EngineInfo info;
  runtime::Profile profile;
  std::vector<Worker> workers;
};

}  // namespace harken
