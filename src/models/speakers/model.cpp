#include "models/speakers/model.h"

#include <bit>
#include <cmath>
#include <future>

#include "checkpoint/converting.h"
#include "checkpoint/folder.h"
#include "checkpoint/onnx.h"
#include "models/speakers/embedder.h"
#include "models/speakers/segmenter.h"

namespace harken::speakers {
namespace {

namespace segmentation = runtime::segmentation;
namespace embedding = runtime::embedding;
using kernels::DeviceKind;
using kernels::DType;
using kernels::Tensor;
using runtime::VoiceTask;
using runtime::VoiceWork;

constexpr size_t megabyte = 1'000'000;

// How much goes through each program at once.
struct Capacity {
  int filtered = 1;  // Windows.
  int swept = 1;     // Windows, a multiple of those. The LSTM takes about as long for fewer.
  int clips = 1;     // A power of two.

  // At most, as measured in f32. The programs share what they can of it.
  [[nodiscard]] size_t bytes() const {
    return megabyte * ((10 * filtered) + (7 * swept) + (20 * clips));
  }
};

Capacity usual_capacity(const kernels::DeviceInfo& device) {
  if (device.kind == DeviceKind::discrete_gpu && device.memory_bytes >= size_t{32} << 30)
    return {32, 256, 64};
  if (device.kind == DeviceKind::discrete_gpu)
    return device.memory_bytes >= size_t{16} << 30 ? Capacity{32, 64, 64} : Capacity{8, 32, 16};
  if (device.kind == DeviceKind::integrated_gpu) return {4, 16, 8};
  // Six rows fill a tile of the CPU's products.
  return device.threads < 4 ? Capacity{1, 6, 1} : Capacity{2, 12, 4};
}

Capacity plan_capacity(const kernels::DeviceInfo& device, size_t spare) {
  constexpr size_t widest_clip = 8 * megabyte;
  Capacity capacity = usual_capacity(device);
  while (capacity.swept > 1 &&
         (capacity.bytes() > spare || capacity.clips * widest_clip > device.max_buffer_bytes)) {
    capacity = {std::max(capacity.filtered / 2, 1), capacity.swept / 2,
                std::max(capacity.clips / 2, 1)};
  }
  if (capacity.bytes() > spare) {
    throw Error(ErrorCode::out_of_memory,
                fmt::format("labelling speakers needs {} MB more on {}; allow more memory, or "
                            "choose a smaller model or batch",
                            ((capacity.bytes() - spare) / megabyte) + 1, device.id));
  }
  return capacity;
}

std::vector<float> probabilities(std::span<const float> logits) {
  std::vector<float> all(size_t{segmentation::frames} * segmentation::classes);
  for (size_t frame = 0; frame < segmentation::frames; ++frame) {
    const std::span row = logits.subspan(frame * Segmenter::scores, segmentation::classes);
    const std::span out = std::span(all).subspan(frame * row.size(), row.size());
    const float largest = std::ranges::max(row);
    float sum = 0;
    for (size_t i = 0; i < row.size(); ++i) sum += out[i] = std::exp(row[i] - largest);
    for (float& value : out) value /= sum;
  }
  return all;
}

Tensor zeros(const kernels::Device& device, DType type, const kernels::Shape& shape) {
  const int64_t count = std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
  return device.upload(type, shape, std::vector<std::byte>(count * size_of(type)));
}

class LoadedVoices final : public VoiceModel {
 public:
  LoadedVoices(kernels::Device device, Segmenter segmenter, Embedder embedder,
               const runtime::LoadOptions& options)
      : device_(std::move(device)),
        segmenter_(std::move(segmenter)),
        embedder_(std::move(embedder)),
        capacity_(plan_capacity(device_.info(), options.spare_bytes())),
        profile_(options.profile),
        windows_(zeros(device_, DType::f32, {capacity_.filtered, Segmenter::padded_samples})),
        features_(zeros(device_, segmenter_.activation(),
                        {capacity_.swept, segmentation::frames, Segmenter::features})),
        logits_(device_.allocate(DType::f32,
                                 {capacity_.swept, segmentation::frames, Segmenter::scores})),
        clips_(zeros(device_, DType::f32, {capacity_.clips, embedding::samples})),
        embeddings_(device_.allocate(DType::f32, {capacity_.clips, embedding::values})),
        queue_(device_.queue()) {
    // All are compiled now, so that their memory is taken before another model's.
    for (int clips = capacity_.clips; clips > 0; clips /= 4) {
      kernels::Program p(embedder_.activation());
      embedder_.embed(p, clips_.slice(0, 0, clips), embeddings_.slice(0, 0, clips));
      embedders_[clips] = device_.compile(p, {.arena = &arena_});
    }
    for (int first = 0; first < capacity_.swept; first += capacity_.filtered) {
      kernels::Program p(segmenter_.activation());
      p.copy(segmenter_.filter(p, windows_), features_.slice(0, first, capacity_.filtered));
      filters_.push_back(device_.compile(p, {.arena = &arena_}));
    }
    kernels::Program p(segmenter_.activation());
    segmenter_.classify(p, features_, logits_);
    classifier_ = device_.compile(p, {.arena = &arena_});
  }

  [[nodiscard]] runtime::Limits limits() const override {
    return {2 * (batch(VoiceTask::segment) + batch(VoiceTask::embed))};
  }
  [[nodiscard]] int batch(VoiceTask task) const override {
    return task == VoiceTask::segment ? capacity_.swept : std::max(capacity_.clips, 8);
  }
  [[nodiscard]] std::shared_ptr<runtime::Work> begin(runtime::Request request) const override {
    const bool window = request.samples.size() == segmentation::samples;
    return std::make_shared<VoiceWork>(window ? VoiceTask::segment : VoiceTask::embed,
                                       std::move(request.samples));
  }

  void encode(std::span<runtime::Work* const> all) override {
    for (const VoiceTask task : {VoiceTask::segment, VoiceTask::embed}) {
      const size_t most = task == VoiceTask::segment ? capacity_.swept : capacity_.clips;
      std::vector<VoiceWork*> waiting;
      for (runtime::Work* work : all) {
        auto* voice = static_cast<VoiceWork*>(work);
        if (voice->task == task && !voice->cancelled) waiting.push_back(voice);
      }
      for (size_t first = 0; first < waiting.size(); first += most) {
        const auto pass = std::span(waiting).subspan(first, std::min(most, waiting.size() - first));
        task == VoiceTask::segment ? segment(pass) : embed(pass);
      }
    }
  }

  bool step(std::span<runtime::Work* const> /*windows*/) override { return false; }

 private:
  void segment(std::span<VoiceWork* const> pass) {
    std::vector<float> values(segmentation::samples);
    for (int i = 0; i < std::ssize(pass); ++i) {
      segmenter_.normalise(pass[i]->request.samples, values);
      queue_.write(windows_.select(0, i % capacity_.filtered), std::as_bytes(std::span(values)));
      if ((i + 1) % capacity_.filtered == 0 || i + 1 == std::ssize(pass))
        runtime::run_stage(queue_, filters_[i / capacity_.filtered], profile_, "speakers' filters");
    }
    runtime::run_stage(queue_, classifier_, profile_, "speakers' turns");
    constexpr size_t each = size_t{segmentation::frames} * Segmenter::scores;
    values.resize(pass.size() * each);
    queue_.read(logits_, std::as_writable_bytes(std::span(values)));
    for (size_t i = 0; i < pass.size(); ++i)
      pass[i]->result = probabilities(std::span(values).subspan(i * each, each));
  }

  void embed(std::span<VoiceWork* const> pass) {
    const auto count = static_cast<int>(pass.size());
    for (int i = 0; i < count; ++i)
      queue_.write(clips_.select(0, i), std::as_bytes(std::span(pass[i]->request.samples)));
    runtime::run_stage(queue_, embedders_.lower_bound(count)->second, profile_, "speakers' voices");
    std::vector<float> values(pass.size() * embedding::values);
    queue_.read(embeddings_, std::as_writable_bytes(std::span(values)));
    for (int i = 0; i < count; ++i) {
      const auto first = values.begin() + (i * embedding::values);
      pass[i]->result.assign(first, first + embedding::values);
    }
  }

  kernels::Device device_;
  Segmenter segmenter_;
  Embedder embedder_;
  Capacity capacity_;
  runtime::Profile* profile_;
  Tensor windows_, features_, logits_, clips_, embeddings_;
  kernels::Arena arena_;
  std::vector<kernels::Executable> filters_;  // Each fills its own part of the features.
  kernels::Executable classifier_;
  std::map<int, kernels::Executable> embedders_;  // By the number of clips.
  kernels::Queue queue_;
};

template <class Network>
Network load_network(checkpoint::StoredTensors stored, const std::string& name, const char* family,
                     const kernels::Device& device, kernels::WeightFormat format) {
  const checkpoint::MappedTensors tensors(std::move(stored), name, family);
  return checkpoint::converting(name, [&] { return Network(Loader(tensors, device, format)); });
}

}  // namespace

std::unique_ptr<VoiceModel> load(const Files& files, const kernels::Device& device,
                                 const runtime::LoadOptions& options) {
  auto segmenter = std::async(std::launch::async, [&] {
    const std::string name = base::path_text(files.segmentation);
    const auto file = std::make_shared<const base::MappedFile>(files.segmentation);
    checkpoint::StoredTensors stored;
    for (auto& [key, view] : checkpoint::read_onnx(file->bytes(), name))
      stored[key] = {file, std::move(view)};
    return load_network<Segmenter>(std::move(stored), name, "pyannote segmentation 3.0", device,
                                   options.format);
  });
  const std::string name = base::path_text(files.embedding);
  auto embedder = load_network<Embedder>(checkpoint::map_file(files.embedding), name, "CAM++",
                                         device, options.format);
  return std::make_unique<LoadedVoices>(device, segmenter.get(), std::move(embedder), options);
}

}  // namespace harken::speakers
