// Parakeet on one device. The encoder fills a slot with a window's frames, and the decoder steps
// the searches of all windows together.
#include <set>

#include "checkpoint/converting.h"
#include "models/parakeet/encoder.h"
#include "models/parakeet/family.h"
#include "models/parakeet/languages.h"
#include "models/parakeet/search.h"

namespace harken::parakeet {
namespace {

using kernels::DeviceKind;

struct Capacity {
  runtime::Limits limits;
  int pass_windows = 1;  // Whole windows in one pass of the encoder.
  int step_rows = max_beam_size;
};

// The largest tensor of one window: the first halving's output, or a block's hidden layer.
size_t widest_bytes(const Config& config, size_t element) {
  return element * most_rows *
         std::max({config.mel_bins / 2 * config.channels, config.hidden, 3 * config.width});
}

size_t working_bytes(const Config& config, const Capacity& capacity, size_t element) {
  const size_t slot = sizeof(float) * ((size_t{most_frames} * config.predictor_width) +
                                       (size_t{states_per_slot} * state_width(config)));
  const size_t window = (4 * widest_bytes(config, element)) + (size_t{16} << 20);
  const size_t positions = size_t{4} * most_frames * config.width * config.layers;
  return (capacity.limits.slots() * slot) + (capacity.pass_windows * window) + positions +
         (capacity.step_rows * sizeof(float) * (config.outputs() + (4 * state_width(config))));
}

Capacity plan_capacity(const kernels::DeviceInfo& device, const Weights& weights,
                       const runtime::LoadOptions& options, int batch) {
  const size_t element = size_of(weights.activation);
  const size_t spare = options.spare_bytes();
  // One window keeps any other device busy.
  const auto filling = static_cast<int>(
      std::min<size_t>(device.kind == DeviceKind::discrete_gpu ? 32 : 1,
                       device.max_buffer_bytes / widest_bytes(weights.config, element)));
  for (;; --batch) {
    const runtime::Limits limits{batch, batch > 1 ? 1 : 0};
    // Few hypotheses have a rival, so a window seldom asks for more than two rows.
    const Capacity capacity{
        limits, std::max(std::min(filling, (batch + 1) / 2), 1),
        std::max(limits.slots() * std::min(options.beam_size, 2), max_beam_size)};
    const size_t frames =
        sizeof(float) * limits.slots() * most_frames * weights.config.predictor_width;
    if (batch == 1 || (frames <= device.max_buffer_bytes &&
                       working_bytes(weights.config, capacity, element) <= spare)) {
      return capacity;
    }
  }
}

int default_batch(const kernels::DeviceInfo& device) {
  if (device.kind == DeviceKind::discrete_gpu)
    return device.memory_bytes >= size_t{32} << 30 ? 256 : 64;
  return 4;  // They share each pass over the decoder's weights.
}

runtime::Traits traits_of(const Config& config) {
  return {.name = config.name,
          .longest_window = window_seconds,
          .languages = config.languages,
          .vocabulary = config.vocabulary,
          .token_lead = -0.02,  // Tuned on samples of TIMIT and AMI.
          .boosts = true,
          .samples = false};
}

class LoadedParakeet final : public runtime::Model {
 public:
  LoadedParakeet(const kernels::Device& device, std::shared_ptr<const Weights> weights,
                 const Capacity& capacity, runtime::Profile* profile)
      : weights_(std::move(weights)),
        capacity_(capacity),
        frames_(device.allocate(kernels::DType::f32, {capacity.limits.slots() * most_frames,
                                                      weights_->config.predictor_width})),
        encoder_(device, *weights_, frames_, capacity.pass_windows * most_rows, profile),
        decoder_(device, *weights_, frames_, capacity.limits.slots() * states_per_slot,
                 capacity.step_rows, profile) {}

  [[nodiscard]] runtime::Limits limits() const override { return capacity_.limits; }
  [[nodiscard]] std::shared_ptr<runtime::Work> begin(runtime::Request request) const override {
    return std::make_shared<Search>(std::move(request), weights_->config);
  }
  [[nodiscard]] int encoder_batch(int waiting) const override {
    // Only the first pass waits for its samples, but an urgent window waits for them all.
    const int passes = capacity_.pass_windows > 1 ? 4 : 1;
    return std::min(waiting, passes * capacity_.pass_windows);
  }

  void encode(std::span<runtime::Work* const> windows) override {
    std::vector<Clip> clips;
    for (runtime::Work* window : windows)
      clips.push_back({std::move(window->request.samples), window->slot});
    encoder_.run(std::move(clips));
  }

  bool step(std::span<runtime::Work* const> windows) override {
    StepInput input;
    std::vector<Search*> asking;
    for (runtime::Work* window : windows) {
      auto* search = static_cast<Search*>(window);
      if (!search->over() && search->ask(input, decoder_.rows())) asking.push_back(search);
    }
    if (asking.empty()) return false;
    const std::vector<Answer> all = decoder_.step(input);
    std::span<const Answer> answers = all;
    for (Search* search : asking) search->advance(answers);
    return true;
  }

  void record(const std::function<void(const kernels::Program&)>& show) const override {
    for (const int windows : std::set{1, capacity_.pass_windows})
      show(encoder_.record(windows == 1 ? encoder_.rows_for(most_rows) : windows * most_rows));
    for (const int rows : std::set{1, capacity_.limits.batch}) {
      show(decoder_.record_feeds(rows));
      show(decoder_.record_queries(rows, 1));
    }
  }

 private:
  std::shared_ptr<const Weights> weights_;
  Capacity capacity_;
  kernels::Tensor frames_;
  Encoder encoder_;
  Decoder decoder_;
};

}  // namespace

runtime::Traits usual_traits() {
  return traits_of({.name = "parakeet", .languages = european_languages()});
}

runtime::Traits StoredParakeet::traits() const { return traits_of(checkpoint_.config); }

ModelShape StoredParakeet::shape() const {
  const Config& config = checkpoint_.config;
  return {config.width,    config.heads,     config.layers, config.predictor_layers,
          config.mel_bins, config.vocabulary};
}

size_t StoredParakeet::least_bytes(kernels::WeightFormat format, int /*beam_size*/) const {
  return weight_bytes(checkpoint_.config, format) +
         working_bytes(checkpoint_.config, {}, sizeof(float));
}

std::unique_ptr<runtime::Model> StoredParakeet::load(const kernels::Device& device,
                                                     const runtime::LoadOptions& options) const {
  const auto weights = checkpoint::converting(checkpoint_.config.name, [&] {
    return std::make_shared<const Weights>(
        load_weights(checkpoint_, device, options.format, options.rounding));
  });
  for (int batch = options.batch > 0 ? options.batch : default_batch(device.info());;) {
    const Capacity capacity = plan_capacity(device.info(), *weights, options, batch);
    try {
      return std::make_unique<LoadedParakeet>(device, weights, capacity, options.profile);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::out_of_memory || capacity.limits.batch == 1) throw;
      batch = capacity.limits.batch / 2;
    }
  }
}

void StoredParakeet::convert(kernels::WeightFormat format,
                             const std::filesystem::path& output) const {
  checkpoint::converting(checkpoint_.config.name,
                         [&] { write_converted(checkpoint_, format, output); });
}

void StoredParakeet::convert_for(const kernels::Device& device, kernels::WeightFormat format,
                                 const std::filesystem::path& output) const {
  checkpoint::converting(checkpoint_.config.name,
                         [&] { write_converted(checkpoint_, format, output, &device); });
}

}  // namespace harken::parakeet
