#include "harken/tuning.h"

#include "engine/choice.h"
#include "runtime/placement.h"

namespace harken {

void tune_model(
    const EngineOptions& options,
    const std::function<void(const kernels::DeviceInfo&, const kernels::Tuned&)>& on_tuned) {
  const std::vector<kernels::Device> devices = runtime::open_devices(options);
  const auto stored =
      engine::Choice(devices.front(), options).open_first(options.on_download).stored;
  for (const kernels::Device& device : devices) {
    stored->load(device, runtime::plan_load(device, *stored, options))
        ->record([&](const kernels::Program& program) {
          for (const kernels::Tuned& tuned : kernels::tune(device, program))
            on_tuned(device.info(), tuned);
        });
  }
}

}  // namespace harken
