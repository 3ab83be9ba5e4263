#include <algorithm>

#include "core/device_state.h"
#include "core/layout.h"
#include "core/require.h"
#include "core/work.h"

namespace harken::kernels {
namespace {

// Where a transfer of `bytes` starts in the tensor's buffer.
size_t transfer_offset(const char* operation, const Tensor& tensor, size_t bytes,
                       const Backend& backend) {
  check_view(operation, "the tensor", tensor);
  if (!belongs_to(tensor.buffer, backend)) {
    refuse(operation, "{} is scratch or another device's; use a tensor that this device allocated",
           describe(tensor));
  }
  if (!tensor.is_dense()) refuse(operation, "{} is not dense; copy it first", describe(tensor));
  const size_t width = size_of(tensor.type);
  if (bytes % width != 0 || bytes > tensor.elements() * width) {
    refuse(operation, "{} bytes are not whole elements within {}", bytes, describe(tensor));
  }
  return tensor.offset * width;
}

void check_executable(const Executable& executable, const Backend& backend) {
  require(executable != nullptr, "run", "the executable is absent");
  require(executable->backend.get() == &backend, "run", "the executable is another device's");
}

// Of steps that ran as one. It has the variant of the one that computes most.
KernelTime time_of(std::span<const Step> fused, double seconds) {
  const Work work = work_of(fused);
  const auto flops = [](const Step& step) { return work_of(step.operation).flops; };
  std::string names;
  for (const Step& step : fused)
    names += (names.empty() ? "" : "+") + std::string(name_of(step.operation));
  return {names, std::ranges::max_element(fused, {}, flops)->variant, seconds, work.flops,
          work.bytes};
}

}  // namespace

Queue::Queue(std::shared_ptr<Backend> backend, std::unique_ptr<Stream> stream)
    : backend_(std::move(backend)), stream_(std::move(stream)) {}

Queue::Queue(Queue&&) noexcept = default;

Queue& Queue::operator=(Queue&& other) noexcept {
  // The old stream ends first, while what it uses is still held.
  stream_ = std::move(other.stream_);
  held_ = std::move(other.held_);
  backend_ = std::move(other.backend_);
  return *this;
}

Queue::~Queue() = default;

void Queue::hold(std::shared_ptr<const void> resource) {
  if (std::find(held_.begin(), held_.end(), resource) != held_.end()) return;
  constexpr size_t most_held = 1024;
  if (held_.size() == most_held) finish();
  held_.push_back(std::move(resource));
}

void Queue::write(const Tensor& to, std::span<const std::byte> bytes) {
  const size_t offset = transfer_offset("write", to, bytes.size(), *backend_);
  if (bytes.empty()) return;
  hold(to.buffer);
  stream_->write(*to.buffer, offset, bytes);
}

void Queue::run(const Executable& executable) {
  check_executable(executable, *backend_);
  if (!executable->replay) return;
  hold(executable);
  stream_->run(*executable->replay);
}

std::vector<KernelTime> Queue::run_timed(const Executable& executable) {
  check_executable(executable, *backend_);
  std::vector<KernelTime> times;
  if (!executable->replay) return times;
  const std::vector<double> seconds = stream_->run_timed(*executable->replay);
  held_.clear();
  const std::span<const Step> steps = executable->steps;
  for (size_t first = 0, last = 0; last < steps.size(); ++last) {
    if (seconds.at(last) == 0 && last + 1 < steps.size()) continue;
    times.push_back(time_of(steps.subspan(first, last + 1 - first), seconds[last]));
    first = last + 1;
  }
  return times;
}

void Queue::read(const Tensor& from, std::span<std::byte> bytes) {
  const size_t offset = transfer_offset("read", from, bytes.size(), *backend_);
  if (bytes.empty()) {
    stream_->finish();
  } else {
    stream_->read(*from.buffer, offset, bytes);
  }
  held_.clear();
}

void Queue::finish() {
  stream_->finish();
  held_.clear();
}

}  // namespace harken::kernels
