#include "cuda/plan.h"

#include <fmt/core.h>

#include <limits>

#include "core/layout.h"

namespace harken::kernels::cuda {

void Launch::queue(CUstream stream, bool may_overlap) const {
  std::array<CUlaunchAttribute, 2> attributes{};
  unsigned count = 0;
  if (overlaps && may_overlap) {
    attributes[count].id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    attributes[count++].value.programmaticStreamSerializationAllowed = 1;
  }
  if (grid.cluster > 1) {
    attributes[count].id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    attributes[count++].value.clusterDim = {static_cast<unsigned>(grid.cluster), 1, 1};
  }
  const CUlaunchConfig config{.gridDimX = static_cast<unsigned>(grid.blocks),
                              .gridDimY = static_cast<unsigned>(grid.layers),
                              .gridDimZ = 1,
                              .blockDimX = static_cast<unsigned>(grid.threads),
                              .blockDimY = 1,
                              .blockDimZ = 1,
                              .sharedMemBytes = static_cast<unsigned>(grid.shared_bytes),
                              .hStream = stream,
                              .attrs = attributes.data(),
                              .numAttrs = count};
  void* argument = const_cast<std::byte*>(parameters.data());
  check(api().cuLaunchKernelEx(&config, function, &argument, nullptr), "launch a kernel");
}

std::shared_ptr<Buffer> Workspace::block(size_t bytes, const std::set<const Buffer*>& busy) {
  std::erase_if(blocks_, [](const auto& block) { return block.expired(); });
  std::shared_ptr<Buffer> best;
  for (const auto& candidate : blocks_) {
    std::shared_ptr<Buffer> block = candidate.lock();
    if (!block || block->bytes() < bytes || busy.contains(block.get())) continue;
    if (!best || block->bytes() < best->bytes()) best = std::move(block);
  }
  if (best) return best;

  // Sizes double, so that a stream whose batches grow row by row ends with few blocks.
  constexpr size_t largest_step = size_t{16} << 20;
  const size_t size =
      bytes < largest_step ? std::bit_ceil(padded_bytes(bytes)) : round_up(bytes, largest_step);
  best = counted(std::make_shared<DeviceBuffer>(gpu_, size), nullptr, use_);
  blocks_.push_back(best);
  return best;
}

Tensor Plan::scratch(DType type, const Shape& shape) {
  const auto block = workspace_->block(dense_bytes("compile", type, shape), busy_);
  held_.insert(block);
  busy_.insert(block.get());
  return Tensor::over(block, type, shape);
}

void Plan::reads_early(const Buffer& buffer) {
  must_wait_ = must_wait_ || written_.contains(&buffer) || busy_.contains(&buffer);
}

void Plan::append(Module module, const std::string& kernel, const Grid& grid,
                  std::span<const std::byte> parameters) {
  narrow(grid.blocks);
  if (must_wait_) written_.clear();
  const bool overlaps = features().dependent_launch && !must_wait_;
  must_wait_ = false;
  launches_.push_back({.function = workspace_->gpu()->kernel(module, kernel),
                       .grid = grid,
                       .parameters = {parameters.begin(), parameters.end()},
                       .overlaps = overlaps});
}

void Plan::end_step(size_t step) {
  for (; charged_ < launches_.size(); ++charged_) launches_[charged_].step = step;
  busy_.clear();
}

View view_of(const Tensor& tensor) {
  View view{.data = pointer<void>(tensor), .half = tensor.type == DType::f16};
  for (int axis = 0; axis < 4; ++axis)
    view.strides[axis] = tensor.shape[axis] == 1 ? 0 : tensor.strides[axis];
  return view;
}

bool is_aligned(const Tensor& tensor, int64_t unit) {
  for (int axis = 0; axis < 3; ++axis) {
    if (tensor.shape[axis] > 1 && tensor.strides[axis] % unit != 0) return false;
  }
  return tensor.offset % unit == 0 && (tensor.strides[3] == 1 || tensor.columns() == 1);
}

void check_pitches(std::initializer_list<Tensor> tensors) {
  for (const Tensor& tensor : tensors) narrow(view_of(tensor).strides[2]);
}

CUtensorMap map_of(const Tensor& tensor, int box_rows, int row_bytes) {
  const auto element = static_cast<int64_t>(size_of(tensor.type));
  const View view = view_of(tensor);
  std::array<cuuint64_t, 4> sizes{static_cast<cuuint64_t>(tensor.columns())};
  std::array<cuuint64_t, 3> strides{};
  for (int i = 1; i < 4; ++i) {
    const int64_t stride = view.strides[3 - i];
    sizes[i] = stride == 0 ? 1 : tensor.shape[3 - i];
    strides[i - 1] = element * (stride == 0 ? round_up(tensor.columns(), 8) : stride);
  }
  const std::array<cuuint32_t, 4> box{static_cast<cuuint32_t>(row_bytes / element),
                                      static_cast<cuuint32_t>(box_rows), 1, 1};
  const std::array<cuuint32_t, 4> steps{1, 1, 1, 1};
  CUtensorMap map{};
  check(api().cuTensorMapEncodeTiled(
            &map, element == 2 ? CU_TENSOR_MAP_DATA_TYPE_FLOAT16 : CU_TENSOR_MAP_DATA_TYPE_FLOAT32,
            sizes.size(), view.data, sizes.data(), strides.data(), box.data(), steps.data(),
            CU_TENSOR_MAP_INTERLEAVE_NONE,
            row_bytes == 64 ? CU_TENSOR_MAP_SWIZZLE_64B : CU_TENSOR_MAP_SWIZZLE_128B,
            CU_TENSOR_MAP_L2_PROMOTION_L2_256B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
        "describe a tensor to the copy engine");
  return map;
}

int narrow(int64_t count) {
  // The margin lets kernels round a count up to whole tiles.
  constexpr int64_t limit = std::numeric_limits<int>::max() - 4096;
  if (count > limit) {
    throw Error(ErrorCode::too_large,
                fmt::format("CUDA kernels count to {} along an axis, not {}; split the tensor",
                            limit, count));
  }
  return static_cast<int>(count);
}

}  // namespace harken::kernels::cuda
