// Whisper on one device. The encoder fills a slot with a window's keys and values for
// cross-attention, and the decoder steps the searches of all windows over one KV cache, whose cells
// it lends them.
#include <algorithm>
#include <set>

#include "checkpoint/converting.h"
#include "harken/languages.h"
#include "models/whisper/decode/capacity.h"
#include "models/whisper/decode/grammar.h"
#include "models/whisper/decode/window_job.h"
#include "models/whisper/family.h"
#include "models/whisper/files/catalogue.h"
#include "models/whisper/files/converted.h"
#include "models/whisper/files/description.h"
#include "models/whisper/network/encoder.h"

namespace harken::whisper {
namespace {

class LoadedWhisper final : public runtime::Model {
 public:
  LoadedWhisper(const kernels::Device& device, std::shared_ptr<const NetworkWeights> weights,
                std::shared_ptr<const Tokenizer> tokenizer, const Capacity& capacity,
                runtime::Profile* profile)
      : weights_(std::move(weights)),
        tokenizer_(std::move(tokenizer)),
        capacity_(capacity),
        memory_(device, memory_spec(*weights_, capacity.slots(), capacity.beam_size)),
        encoder_(device, *weights_, memory_, capacity.encoder_batch, profile),
        decoder_(device, *weights_, memory_, capacity.decoder,
                 token_masks(weights_->config, capacity.slots()), profile),
        free_cells_(runtime::free_list(capacity.decoder.cells)) {}

  [[nodiscard]] runtime::Limits limits() const override {
    return {capacity_.batch, capacity_.urgent_slots};
  }
  [[nodiscard]] std::vector<int> tokenize(std::string_view text) const override {
    return tokenizer_->encode(text);
  }
  [[nodiscard]] std::shared_ptr<runtime::Work> begin(runtime::Request request) const override {
    return std::make_shared<WindowJob>(std::move(request), weights_->config, *tokenizer_);
  }
  [[nodiscard]] int encoder_batch(int waiting) const override {
    // An urgent window waits for every pass, so only a large GPU takes several at once.
    return encoder_.batch_for(waiting, std::clamp(capacity_.batch / 32, 1, 4));
  }

  void encode(std::span<runtime::Work* const> windows) override {
    std::vector<Clip> clips;
    for (const runtime::Work* window : windows) {
      const SearchOptions& search = window->request.search;
      clips.push_back({window->request.samples, window->slot,
                       search_width(search, search.temperatures.front()) == 1});
    }
    encoder_.run(clips);
  }

  bool step(std::span<runtime::Work* const> windows) override {
    std::vector<WindowJob*> jobs, stepping, aligning;
    for (runtime::Work* window : windows) jobs.push_back(static_cast<WindowJob*>(window));
    lend_cells(jobs);

    input_.clear();
    for (WindowJob* job : jobs) {
      if (job->over()) continue;
      (job->aligning() ? aligning : stepping).push_back(job);
    }
    std::ranges::stable_partition(stepping, [](const WindowJob* job) {
      return job->request.urgent || !job->reading_context();
    });
    for (WindowJob* job : stepping) job->add_rows(input_, capacity_.decoder);
    align(aligning, input_.rows() == 0);
    if (input_.rows() > 0) advance(stepping, decoder_.step(input_));

    for (WindowJob* job : jobs) {
      if (!job->over() && job->cells_wanted() == 0) continue;
      const std::vector<int> cells = job->return_cells();
      free_cells_.insert(free_cells_.end(), cells.rbegin(), cells.rend());
    }
    return input_.rows() > 0;
  }

  // One short file and a full batch are the two usual loads.
  void record(const std::function<void(const kernels::Program&)>& show) const override {
    for (const int clips : std::set{1, encoder_.batch_for(capacity_.batch)})
      show(encoder_.record(clips));
    for (const int windows : std::set{1, capacity_.batch}) {
      for (const int beams : std::set{1, capacity_.beam_size})
        show(decoder_.record_step(windows, beams));
    }
  }

 private:
  // A phase gets all its cells before it begins and holds none while it waits, so nothing
  // deadlocks. They are lent in order of arrival, or narrow searches would keep a wide one waiting
  // for ever.
  void lend_cells(std::span<WindowJob* const> jobs) {
    const int most = capacity_.decoder.cells - capacity_.urgent_cells;
    for (WindowJob* job : jobs) {
      const int wanted = std::min(job->cells_wanted(), most);
      if (wanted == 0 || job->over()) continue;
      const int kept_back = job->request.urgent ? 0 : capacity_.urgent_cells;
      if (wanted + kept_back > std::ssize(free_cells_)) return;
      job->begin_phase({free_cells_.rbegin(), free_cells_.rbegin() + wanted});
      free_cells_.resize(free_cells_.size() - wanted);
    }
  }

  // While other windows are being stepped, ordinary ones wait a few steps to fill a pass.
  void align(std::span<WindowJob* const> jobs, bool idle) {
    constexpr int longest_wait = 12;
    steps_waited_ = jobs.empty() ? 0 : steps_waited_ + 1;
    while (!jobs.empty()) {
      std::vector<AlignmentInput> inputs;
      int rows = 0;
      for (const WindowJob* job : jobs) {
        AlignmentInput input = job->alignment_input();
        rows = std::max(rows, static_cast<int>(input.tokens.size()));
        if (std::ssize(inputs) >= decoder_.alignment_batch(rows)) break;
        inputs.push_back(std::move(input));
      }
      const bool full = std::ssize(inputs) >= decoder_.alignment_batch(rows);
      if (!full && !idle && !jobs[0]->request.urgent && steps_waited_ <= longest_wait) return;
      for (std::vector<uint16_t>& scores : decoder_.align(inputs)) {
        jobs.front()->end_alignment(decoder_.alignment_heads(), std::move(scores));
        jobs = jobs.subspan(1);
      }
      steps_waited_ = 0;
    }
  }

  static void advance(std::span<WindowJob* const> jobs, const StepOutput& output) {
    for (WindowJob* job : jobs) {
      try {
        job->advance(output);
      } catch (const Error&) {
        job->error = std::current_exception();
      }
    }
  }

  std::shared_ptr<const NetworkWeights> weights_;
  std::shared_ptr<const Tokenizer> tokenizer_;
  Capacity capacity_;
  AudioMemory memory_;
  Encoder encoder_;
  Decoder decoder_;
  std::vector<int> free_cells_;
  StepInput input_;
  int steps_waited_ = 0;  // By windows that are ready to be aligned.
};

}  // namespace

runtime::Traits traits_of(const ModelConfig& config) {
  runtime::Traits traits{.name = config.name,
                         .longest_window = static_cast<double>(clip_samples) / sample_rate,
                         .translates = config.multilingual && config.translates,
                         .context_tokens = max_prompt_tokens,
                         .vocabulary = config.vocabulary,
                         .token_lead = -attention_lag,
                         .suppresses = true};
  const size_t known = languages().size() - (config.vocabulary < v3_vocabulary ? 1 : 0);
  for (const Language& language : languages().first(config.multilingual ? known : 1)) {
    traits.languages.emplace_back(language.code);
  }
  return traits;
}

ModelShape StoredWhisper::shape() const {
  const ModelConfig& config = checkpoint->config();
  return {.width = config.width,
          .heads = config.width / head_width,
          .encoder_layers = config.encoder_layers,
          .decoder_layers = config.decoder_layers,
          .mel_bins = config.mel_bins,
          .vocabulary = config.vocabulary};
}

// Models below `small` take a tenth of a second. A GPU may round the original weights its own way.
bool StoredWhisper::slow_to_convert(const kernels::DeviceInfo& device) const {
  constexpr int width_of_small = 768;
  return device.kind == kernels::DeviceKind::cpu && checkpoint->config().width >= width_of_small;
}

size_t StoredWhisper::least_bytes(kernels::WeightFormat format, int beam_size) const {
  const ModelConfig& config = checkpoint->config();
  return estimate_weight_bytes(config, format) + least_working_bytes(config, beam_size);
}

std::unique_ptr<runtime::Model> StoredWhisper::load(const kernels::Device& device,
                                                    const runtime::LoadOptions& options) const {
  const auto weights = checkpoint::converting(checkpoint->config().name, [&] {
    return std::make_shared<NetworkWeights>(
        load_weights(*checkpoint, device, options.format, options.rounding));
  });
  weights->rounded_memory = options.rounded_memory;

  CapacityRequest request{options.batch, options.beam_size, options.spare_bytes()};
  while (true) {
    const Capacity capacity = plan_capacity(device, *weights, request);
    try {
      return std::make_unique<LoadedWhisper>(device, weights, checkpoint->tokenizer(), capacity,
                                             options.profile);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::out_of_memory || capacity.batch == 1) throw;
      request.batch = capacity.batch / 2;
    }
  }
}

void StoredWhisper::convert(kernels::WeightFormat format,
                            const std::filesystem::path& output) const {
  checkpoint::converting(checkpoint->config().name,
                         [&] { write_converted(*checkpoint, format, output); });
}

void StoredWhisper::convert_for(const kernels::Device& device, kernels::WeightFormat format,
                                const std::filesystem::path& output) const {
  checkpoint::converting(checkpoint->config().name,
                         [&] { write_converted(*checkpoint, format, output, &device); });
}

}  // namespace harken::whisper
