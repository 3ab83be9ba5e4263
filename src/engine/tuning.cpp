#include "harken/tuning.h"

#include <set>

#include "decode/capacity.h"
#include "engine/placement.h"
#include "network/encoder.h"

namespace harken {

void tune_model(
    const EngineOptions& options,
    const std::function<void(const kernels::DeviceInfo&, const kernels::Tuned&)>& on_tuned) {
  const std::vector<kernels::Device> devices = open_devices(options);
  const auto checkpoint = open_model(devices.front().info(), options);
  for (const kernels::Device& device : devices) {
    const kernels::DeviceInfo& info = device.info();
    const NetworkWeights weights =
        load_weights(*checkpoint, device, choose_format(info, checkpoint->config(), options));
    const Capacity capacity = plan_capacity(device, weights, capacity_request(device, options));
    const auto memory = device.memory(memory_spec(weights, capacity.slots(), capacity.beam_size));
    const auto tune = [&](const kernels::Program& program) {
      for (const kernels::Tuned& tuned : kernels::tune(device, program)) on_tuned(info, tuned);
    };

    // One short file and a full batch are the two usual loads.
    const Encoder encoder(device, weights, memory, capacity.encoder_batch);
    for (const int clips : std::set{1, encoder.batch_for(capacity.batch)})
      tune(encoder.record(clips));
    const Decoder decoder(device, weights, memory, capacity.decoder, {});
    for (const int windows : std::set{1, capacity.batch}) {
      for (const int beams : std::set{1, capacity.beam_size})
        tune(decoder.record_step(windows, beams));
    }
  }
}

}  // namespace harken
