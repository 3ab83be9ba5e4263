// The slots that cross-attention reads.
#include "core/device_state.h"
#include "core/layout.h"
#include "core/recording.h"
#include "core/require.h"

namespace harken::kernels {
namespace {

void check_layer(const MemoryLayer& layer, int64_t width, const Backend& backend) {
  for (const PackedMatrix* matrix : {&layer.key, &layer.value}) {
    require(matrix->rows == width && matrix->columns == width, "memory",
            "every projection must be {0} by {0}, not {1} by {2}", width, matrix->rows,
            matrix->columns);
    check_bands("memory", *matrix);
    require(matrix->rounding == Rounding::none, "memory", "a rounded matrix serves only linear");
    require(belongs_to(matrix->bands[0], backend), "memory", "a projection is another device's");
  }
  const Tensor& bias = layer.value_bias;
  check_view("memory", "value_bias", bias);
  if (bias.type != DType::f32 || !bias.is_dense() || bias.sizes() != Shape{width}) {
    refuse("memory", "value_bias must be dense f32 [{}], not {}", width, describe(bias));
  }
  require(belongs_to(bias.buffer, backend), "memory", "value_bias is not this device's");
}

// The bytes of one sequence, which is also one layer's keys.
size_t sequence_bytes(const MemorySpec& spec) {
  require(!spec.layers.empty(), "memory", "there are 0 layers");
  require(spec.frames > 0, "memory", "frames must be positive, not {}", spec.frames);
  require(spec.type != DType::i32, "memory", "the type must be f32 or f16, not i32");
  const int64_t width = spec.layers[0].key.columns;
  require(width > 0 && width % head_width == 0, "memory",
          "the width must be a positive multiple of {}, not {}", head_width, width);
  return dense_bytes("memory", spec.type, {spec.frames, width});
}

MemoryForm chosen_form(const MemorySpec& spec, const Backend& backend) {
  for (const MemoryLayer& layer : spec.layers)
    check_layer(layer, spec.layers[0].key.columns, backend);
  if (spec.form == MemoryForm::automatic) {
    return backend.can_fold(spec) && backend.prefers_folding(spec) ? MemoryForm::folded
                                                                   : MemoryForm::cached;
  }
  require(spec.form == MemoryForm::cached || backend.can_fold(spec), "memory",
          "{} has no folded form for these layers", backend.info().id);
  return spec.form;
}

// The specification as this back end will meet it.
MemorySpec settled(MemorySpec spec, const Backend& backend) {
  sequence_bytes(spec);
  spec.rounded = spec.rounded && spec.type == DType::f16 && backend.rounds_memory();
  spec.form = chosen_form(spec, backend);
  spec.rounded = spec.rounded && spec.layers[0].key.columns % rounded_group(spec.form) == 0;
  return spec;
}

}  // namespace

std::vector<Tensor> MemoryState::peaks() const {
  std::vector<Tensor> all = key_peaks;
  all.insert(all.end(), value_peaks.begin(), value_peaks.end());
  all.push_back(sequence_peaks);
  std::erase_if(all, [](const Tensor& tensor) { return !tensor; });
  return all;
}

size_t Device::bytes_per_slot(const MemorySpec& wanted) const {
  const MemorySpec spec = settled(wanted, *state_->backend);
  size_t bytes = sequence_bytes(spec);
  if (spec.rounded) bytes = (bytes / 2) + (bytes / rounded_group(spec.form));
  return spec.form == MemoryForm::folded ? bytes : bytes * 2 * spec.layers.size();
}

int64_t Device::max_slots(const MemorySpec& spec) const {
  return static_cast<int64_t>(state_->info.max_buffer_bytes / sequence_bytes(spec));
}

Memory Device::memory(const MemorySpec& wanted) const {
  const MemorySpec spec = settled(wanted, *state_->backend);
  require(spec.slots > 0, "memory", "slots must be positive, not {}", spec.slots);
  auto memory = std::make_shared<MemoryState>(MemoryState{.spec = spec});
  // One element for each `values` along the last axis.
  const auto tensor = [&](DType type, Shape shape, int64_t values) {
    shape.back() /= values;
    return Tensor::over(state_->allocate("memory", dense_bytes("memory", type, shape)), type,
                        shape);
  };
  const auto bank = [&](const Shape& shape) {
    return spec.rounded ? tensor(DType::i32, shape, 4) : tensor(spec.type, shape, 1);
  };
  const auto peaks = [&](const Shape& shape) {
    return spec.rounded ? tensor(DType::f16, shape, rounded_group(spec.form)) : Tensor{};
  };
  const int64_t width = spec.layers[0].key.columns;
  if (memory->spec.form == MemoryForm::folded) {
    memory->sequences = bank({spec.slots, spec.frames, width});
    memory->sequence_peaks = peaks({spec.slots, spec.frames, width});
    for (const MemoryLayer& layer : spec.layers) {
      const auto folding = state_->backend->fold(layer);
      memory->foldings.push_back(folding ? counted(folding, state_->backend, state_->ledger)
                                         : nullptr);
    }
    return memory;
  }
  const Shape shape{spec.slots, width / head_width, spec.frames, head_width};
  for (size_t layer = 0; layer < spec.layers.size(); ++layer) {
    memory->keys.push_back(bank(shape));
    memory->values.push_back(bank(shape));
    memory->key_peaks.push_back(peaks(shape));
    memory->value_peaks.push_back(peaks(shape));
  }
  return memory;
}

}  // namespace harken::kernels
