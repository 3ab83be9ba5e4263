#include "opencl/stream.h"

namespace harken::kernels::opencl {
namespace {

// Writes are copied and queued, so that the host need not wait, until this much is held.
constexpr size_t most_staged_bytes = size_t{4} << 20;
// Short submissions let the device start early, and keep watchdogs and other queues content.
constexpr int launches_per_submission = 32;

void enqueue(cl_command_queue queue, const BoundKernel& bound, cl_event* event) {
  const cl_int status = cl().EnqueueNDRangeKernel(
      queue, bound.kernel.get(), 1, nullptr, &bound.items, &bound.group_size, 0, nullptr, event);
  if (status != CL_SUCCESS) check(status, std::string("launching ") + bound.name);
}

cl_ulong nanoseconds(const Owned<cl_event>& event, cl_profiling_info moment) {
  cl_ulong time = 0;
  check(cl().GetEventProfilingInfo(event.get(), moment, sizeof time, &time, nullptr),
        "timing a kernel");
  return time;
}

class CommandStream : public Stream {
 public:
  explicit CommandStream(std::shared_ptr<const Context> context)
      : context_(std::move(context)), queue_(context_->queue(0)) {}
  ~CommandStream() override { cl().Finish(queue_.get()); }

  void write(Buffer& to, size_t offset, std::span<const std::byte> bytes) override {
    if (bytes.empty()) return;
    staged_bytes_ += bytes.size();
    const bool wait = staged_bytes_ > most_staged_bytes;
    if (!wait) bytes = staged_.emplace_back(bytes.begin(), bytes.end());
    check(cl().EnqueueWriteBuffer(queue_.get(), memory_of(to), wait ? CL_TRUE : CL_FALSE, offset,
                                  bytes.size(), bytes.data(), 0, nullptr, nullptr),
          "writing to the device");
    if (wait) finish();
  }

  void run(Replay& replay) override {
    int launches = 0;
    for (const auto& step : static_cast<KernelList&>(replay).steps) {
      for (const BoundKernel& bound : step) {
        enqueue(queue_.get(), bound, nullptr);
        if (++launches % launches_per_submission == 0) submit();
      }
    }
    submit();
  }

  std::vector<double> run_timed(Replay& replay) override {
    finish();
    // Profiling slows every launch, so it has a queue of its own.
    if (!timed_queue_) timed_queue_ = context_->queue(CL_QUEUE_PROFILING_ENABLE);
    std::vector<std::vector<Owned<cl_event>>> events;
    for (const auto& step : static_cast<KernelList&>(replay).steps) {
      events.emplace_back();
      for (const BoundKernel& bound : step) {
        cl_event event = nullptr;
        enqueue(timed_queue_.get(), bound, &event);
        events.back().emplace_back(event);
      }
    }
    check(cl().Finish(timed_queue_.get()), "running kernels");
    std::vector<double> seconds;
    seconds.reserve(events.size());
    for (const auto& step : events) {
      seconds.push_back(1e-9 *
                        static_cast<double>(nanoseconds(step.back(), CL_PROFILING_COMMAND_END) -
                                            nanoseconds(step.front(), CL_PROFILING_COMMAND_START)));
    }
    return seconds;
  }

  void read(const Buffer& from, size_t offset, std::span<std::byte> bytes) override {
    if (!bytes.empty()) {
      check(cl().EnqueueReadBuffer(queue_.get(), memory_of(from), CL_TRUE, offset, bytes.size(),
                                   bytes.data(), 0, nullptr, nullptr),
            "reading from the device");
    }
    finish();
  }

  void finish() override {
    check(cl().Finish(queue_.get()), "running kernels");
    staged_.clear();
    staged_bytes_ = 0;
  }

 private:
  void submit() { check(cl().Flush(queue_.get()), "submitting kernels"); }

  std::shared_ptr<const Context> context_;
  Owned<cl_command_queue> queue_;
  Owned<cl_command_queue> timed_queue_;
  std::vector<std::vector<std::byte>> staged_;
  size_t staged_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Stream> make_stream(std::shared_ptr<const Context> context) {
  return std::make_unique<CommandStream>(std::move(context));
}

}  // namespace harken::kernels::opencl
