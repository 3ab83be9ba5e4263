// harken tune
#include <fmt/core.h>

#include "engine_flags.h"
#include "harken/tuning.h"
#include "option_flags.h"
#include "terminal.h"
#include "values.h"

namespace harken::cli {

int run_tune(Arguments arguments) {
  EngineOptions options;
  Flags flags("tune [OPTIONS]",
              "Times the kernel variants at a model's shapes and remembers the winners for this "
              "device\nand driver. It is optional. Let nothing else use the device meanwhile.",
              "Example:\n  harken tune -m turbo -d vulkan");
  add_model_flags(flags, options);
  add_device_flags(flags, options);
  add_option(flags, find(options::table(options), "batch"));
  flags.parse_options_only(arguments);
  options.on_download = download_observer();

  size_t timed = 0;
  size_t changed = 0;
  tune_model(options, [&](const kernels::DeviceInfo& device, const kernels::Tuned& tuned) {
    ++timed;
    std::string verdict = fmt::format("{}, {:.3f} ms", tuned.variant, tuned.seconds * 1e3);
    if (tuned.variant != tuned.default_variant) {
      ++changed;
      verdict += fmt::format(", in place of {}, {:.3f} ms", tuned.default_variant,
                             tuned.default_seconds * 1e3);
    }
    print(fmt::format("{}  {}: {}\n", device.id, tuned.operation, verdict));
    for (const std::string& rejection : tuned.rejections) warn(rejection);
    stop_if_interrupted();
  });
  note(fmt::format("Timed {}; a faster variant was found for {}", counted(timed, "operation"),
                   changed));
  return success_status;
}

}  // namespace harken::cli
