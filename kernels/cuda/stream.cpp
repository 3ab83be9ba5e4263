#include "cuda/stream.h"

#include "cuda/lower.h"

namespace harken::kernels::cuda {
namespace {

// Holds eight windows of samples. Larger transfers go through it in pieces.
constexpr size_t staging_bytes = size_t{16} << 20;

// A graph holds the addresses of its workspace, which is the stream's, so it is made on first use.
struct GraphReplay final : Replay {
  std::vector<Step> steps;
  std::optional<Plan> plan;
  std::shared_ptr<CUgraphExec_st> graph;
};

class DeviceStream final : public Stream {
 public:
  DeviceStream(std::shared_ptr<Workspace> workspace, Priority priority)
      : workspace_(std::move(workspace)), gpu_(workspace_->gpu()) {
    const Current current(*gpu_);
    int lowest = 0, highest = 0;
    check(api().cuCtxGetStreamPriorityRange(&lowest, &highest), "read the range of priorities");
    CUstream stream = nullptr;
    check(api().cuStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING,
                                           priority == Priority::urgent ? highest : lowest),
          "create a stream");
    stream_ = owned(gpu_, stream, api().cuStreamDestroy);
  }

  ~DeviceStream() override {
    const Current current(*gpu_);
    api().cuStreamSynchronize(stream_.get());
  }

  void write(Buffer& to, size_t offset, std::span<const std::byte> bytes) override {
    const Current current(*gpu_);
    for (size_t done = 0; done < bytes.size(); done += staging_bytes) {
      const size_t count = std::min(bytes.size() - done, staging_bytes);
      std::byte* staged = stage(count);
      std::memcpy(staged, &bytes[done], count);
      check(api().cuMemcpyHtoDAsync(address_of(to) + offset + done, staged, count, stream_.get()),
            "write to the device");
    }
  }

  void read(const Buffer& from, size_t offset, std::span<std::byte> bytes) override {
    const Current current(*gpu_);
    if (bytes.empty()) finish();
    for (size_t done = 0; done < bytes.size(); done += staging_bytes) {
      const size_t count = std::min(bytes.size() - done, staging_bytes);
      std::byte* staged = stage(count);
      check(api().cuMemcpyDtoHAsync(staged, address_of(from) + offset + done, count, stream_.get()),
            "read from the device");
      finish();
      std::memcpy(&bytes[done], staged, count);
    }
  }

  void run(Replay& replay) override {
    const Current current(*gpu_);
    GraphReplay& ready = planned(replay);
    if (!ready.graph) ready.graph = capture(*ready.plan);
    check(api().cuGraphLaunch(ready.graph.get(), stream_.get()), "run a program");
  }

  std::vector<double> run_timed(Replay& replay) override {
    const Current current(*gpu_);
    const GraphReplay& ready = planned(replay);
    const std::vector<Launch>& launches = ready.plan->launches();
    std::vector<std::shared_ptr<CUevent_st>> marks(ready.steps.size() + 1);
    for (auto& mark : marks) {
      CUevent event = nullptr;
      check(api().cuEventCreate(&event, CU_EVENT_DEFAULT), "create an event");
      mark = owned(gpu_, event, api().cuEventDestroy);
    }
    hold(launches.size());
    check(api().cuEventRecord(marks[0].get(), stream_.get()), "record an event");
    std::vector<size_t> ends;
    for (size_t i = 0; i < launches.size(); ++i) {
      const size_t step = launches[i].step;
      launches[i].queue(stream_.get(), i > 0 && launches[i - 1].step == step);
      if (i + 1 < launches.size() && launches[i + 1].step == step) continue;
      ends.push_back(step);
      check(api().cuEventRecord(marks[ends.size()].get(), stream_.get()), "record an event");
    }
    finish();
    std::vector<double> seconds(ready.steps.size());
    for (size_t i = 0; i < ends.size(); ++i) {
      float milliseconds = 0;
      check(api().cuEventElapsedTime(&milliseconds, marks[i].get(), marks[i + 1].get()),
            "time a step");
      seconds[ends[i]] = milliseconds * 1e-3;
    }
    return seconds;
  }

  void finish() override {
    const Current current(*gpu_);
    check(api().cuStreamSynchronize(stream_.get()), "finish a program");
    staged_ = 0;
  }

 private:
  // Pinned memory that no queued copy uses.
  std::byte* stage(size_t bytes) {
    if (!staging_) {
      void* memory = nullptr;
      check(api().cuMemHostAlloc(&memory, staging_bytes, 0), "pin host memory");
      staging_ = owned(gpu_, memory, api().cuMemFreeHost);
    }
    if (staged_ + bytes > staging_bytes) finish();
    std::byte* start = static_cast<std::byte*>(staging_.get()) + staged_;
    staged_ += round_up(bytes, 256);
    return start;
  }

  GraphReplay& planned(Replay& replay) {
    auto& ours = static_cast<GraphReplay&>(replay);
    if (!ours.plan || ours.plan->workspace() != workspace_) {
      Plan plan(workspace_);
      lower(plan, ours.steps);
      ours.graph.reset();
      ours.plan = std::move(plan);
    }
    return ours;
  }

  std::shared_ptr<CUgraphExec_st> capture(const Plan& plan) {
    // The relaxed mode lets other threads allocate meanwhile.
    check(api().cuStreamBeginCapture(stream_.get(), CU_STREAM_CAPTURE_MODE_RELAXED),
          "record a graph");
    CUgraph graph = nullptr;
    try {
      for (const Launch& launch : plan.launches()) launch.queue(stream_.get(), true);
    } catch (const Error&) {
      if (api().cuStreamEndCapture(stream_.get(), &graph) == CUDA_SUCCESS)
        api().cuGraphDestroy(graph);
      throw;
    }
    check(api().cuStreamEndCapture(stream_.get(), &graph), "record a graph");
    const auto recorded = owned(gpu_, graph, api().cuGraphDestroy);
    CUgraphExec executable = nullptr;
    check(api().cuGraphInstantiateWithFlags(&executable, recorded.get(), 0), "prepare a graph");
    return owned(gpu_, executable, api().cuGraphExecDestroy);
  }

  // Keeps the device waiting for about as long as the host takes to queue some launches.
  void hold(size_t launches) {
    constexpr int64_t cycles_per_launch = 15000;
    Plan plan(workspace_);
    plan.launch(Module::elementwise, "hold_stream", {.threads = 1},
                static_cast<int64_t>(launches + 2) * cycles_per_launch);
    plan.launches().front().queue(stream_.get(), false);
  }

  std::shared_ptr<Workspace> workspace_;
  std::shared_ptr<Gpu> gpu_;
  std::shared_ptr<CUstream_st> stream_;
  std::shared_ptr<void> staging_;
  size_t staged_ = 0;
};

}  // namespace

std::unique_ptr<Replay> make_replay(std::span<const Step> steps) {
  auto replay = std::make_unique<GraphReplay>();
  replay->steps.assign(steps.begin(), steps.end());
  return replay;
}

std::unique_ptr<Stream> make_stream(std::shared_ptr<Workspace> workspace, Priority priority) {
  return std::make_unique<DeviceStream>(std::move(workspace), priority);
}

}  // namespace harken::kernels::cuda
