#pragma once

#include <memory>
#include <vector>

#include "decode/scheduler.h"
#include "harken/engine.h"

namespace harken {

// One scheduler for each device, behind one Recogniser.
struct Engine::Core final : Recogniser {
  struct Worker {
    kernels::Device device;
    std::unique_ptr<Scheduler> scheduler;
  };

  [[nodiscard]] const ModelConfig& config() const override {
    return workers.front().scheduler->config();
  }
  [[nodiscard]] const Tokenizer& tokenizer() const override {
    return workers.front().scheduler->tokenizer();
  }
  [[nodiscard]] int capacity() const override { return info.batch; }
  std::future<WindowResult> submit(WindowRequest request) override;

  EngineInfo info;
  Profile profile;
  std::vector<Worker> workers;
};

}  // namespace harken
