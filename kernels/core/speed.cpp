#include "core/speed.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "core/random_data.h"
#include "core/stopwatch.h"
#include "core/system.h"
#include "core/tuning.h"

namespace harken::kernels {
namespace {

constexpr const char* cache_kind = "rates";

struct Size {
  int64_t rows;
  int64_t width;
};

// Up to a projection in a large encoder. A slow device stops early, so that it answers soon.
constexpr std::array<Size, 3> sizes{{{128, 384}, {512, 768}, {1536, 1280}}};
constexpr double long_enough_seconds = 0.01;

double measure(const Device& device) {
  const DeviceInfo& info = device.info();
  const WeightFormat format = info.kind == DeviceKind::cpu ? WeightFormat::int8 : WeightFormat::f16;
  Queue queue = device.queue();
  Executable product;
  double flops = 0;
  double seconds = 0;
  for (const auto& [rows, width] : sizes) {
    Program program(info.activation);
    program.linear(random_tensor(device, info.activation, {rows, width}, 1),
                   device.pack(random_matrix({format, width, width}, 1, 0), format),
                   {.out = device.allocate(info.activation, {rows, width})});
    product = device.compile(program);
    flops = 2 * static_cast<double>(rows * width * width);
    seconds = seconds_per_run(queue, product, 0.02);
    if (seconds > long_enough_seconds) break;
  }
  raise_clocks(info, queue, product);
  return flops / std::min(seconds, seconds_per_run(queue, product, 0.1));
}

}  // namespace

std::optional<double> known_gemm_rate(const DeviceInfo& info) {
  const std::string text = read_cached(cache_kind, device_key(info)).value_or("");
  uint64_t rate = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), rate).ec != std::errc()) return {};
  return static_cast<double>(rate);
}

double gemm_rate(const std::shared_ptr<Backend>& backend) {
  if (const auto known = known_gemm_rate(backend->info())) return *known;
  const auto rate = static_cast<uint64_t>(measure(Device(backend)));
  write_cached(cache_kind, device_key(backend->info()), std::to_string(rate));
  return static_cast<double>(rate);
}

}  // namespace harken::kernels
