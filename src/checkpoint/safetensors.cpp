#include "checkpoint/safetensors.h"

#include <bit>
#include <cstring>
#include <nlohmann/json.hpp>

#include "checkpoint/bad_model.h"
#include "checkpoint/limits.h"
#include "harken/kernels/half.h"

namespace harken::checkpoint {
namespace {

using nlohmann::json;

static_assert(std::endian::native == std::endian::little, "model files are read in place");
constexpr size_t length_bytes = sizeof(uint64_t);

size_t element_bytes(std::string_view type) {
  if (type == "F64" || type == "I64" || type == "U64") return 8;
  if (type == "F32" || type == "I32" || type == "U32") return 4;
  if (type == "F16" || type == "BF16" || type == "I16" || type == "U16") return 2;
  if (type == "I8" || type == "U8" || type == "BOOL" || type.starts_with("F8_")) return 1;
  return 0;
}

// An empty axis does not excuse the others from having a product that fits.
bool fills(const std::vector<int64_t>& shape, size_t element, uint64_t bytes) {
  auto product = static_cast<int64_t>(element);
  for (const int64_t size : shape) {
    if (size < 0 || (size > 0 && __builtin_mul_overflow(product, size, &product))) return false;
  }
  return bytes == (std::ranges::count(shape, 0) > 0 ? 0 : static_cast<uint64_t>(product));
}

// Negative for anything but a list of whole numbers in range.
std::vector<int64_t> sizes_in(const json& list) {
  if (!list.is_array()) return {-1};
  std::vector<int64_t> sizes;
  for (const json& size : list)
    sizes.push_back(size.is_number_integer() ? size.get<int64_t>() : -1);
  return sizes;
}

TensorView read_entry(const json& entry, std::span<const std::byte> data, const std::string& name,
                      const std::string& source) {
  TensorView tensor{.type = entry.at("dtype").get<std::string>(),
                    .shape = sizes_in(entry.at("shape"))};
  const std::vector<int64_t> range = sizes_in(entry.at("data_offsets"));
  const size_t element = element_bytes(tensor.type);
  if (element == 0) bad_model("{}: tensor {} has the unknown type {}", source, name, tensor.type);
  if (range.size() != 2 || range[0] < 0 || range[1] < range[0] ||
      !fills(tensor.shape, element, range[1] - range[0])) {
    bad_model("{} is damaged: the size of tensor {} does not fit its shape", source, name);
  }
  if (range[1] > std::ssize(data)) {
    bad_model("{} is truncated: tensor {} runs past the end of the file", source, name);
  }
  tensor.bytes = data.subspan(range[0], range[1] - range[0]);
  return tensor;
}

template <class Widen>
void widen_all(std::span<const std::byte> bytes, std::span<float> out, Widen widen) {
  for (size_t i = 0; i < out.size(); ++i) {
    uint16_t bits = 0;
    std::memcpy(&bits, &bytes[i * sizeof bits], sizeof bits);
    out[i] = widen(bits);
  }
}

std::vector<float> gathered(const TensorView& view, const std::vector<float>& stored) {
  std::vector<float> values(view.count());
  std::vector<int64_t> index(view.shape.size());
  int64_t place = 0;
  for (float& value : values) {
    value = stored[place];
    for (size_t axis = index.size(); axis-- > 0;) {
      place += view.strides[axis];
      if (++index[axis] < view.shape[axis]) break;
      place -= std::exchange(index[axis], 0) * view.strides[axis];
    }
  }
  return values;
}

}  // namespace

bool TensorView::is_whole() const { return fills(shape, element_bytes(type), bytes.size()); }

int64_t TensorView::count() const {
  int64_t product = 1;
  for (const int64_t size : shape) product *= size;
  return product;
}

std::vector<float> TensorView::floats() const {
  if (type != "F32" && type != "F16" && type != "BF16") {
    bad_model("a tensor has type {} where F32, F16 or BF16 is needed", type);
  }
  std::vector<float> values(bytes.size() / element_bytes(type));
  if (type == "F32") {
    std::ranges::copy(bytes, reinterpret_cast<std::byte*>(values.data()));
  } else if (type == "F16") {
    widen_all(bytes, values, [](uint16_t bits) { return kernels::from_half(bits); });
  } else {
    widen_all(bytes, values, [](uint32_t bits) { return std::bit_cast<float>(bits << 16); });
  }
  return strides.empty() ? values : gathered(*this, values);
}

Safetensors::Safetensors(std::span<const std::byte> bytes, std::string source)
    : source_(std::move(source)) {
  if (bytes.size() <= length_bytes) bad_model("{} is truncated: it has no header", source_);
  uint64_t length = 0;
  std::memcpy(&length, bytes.data(), length_bytes);
  bytes = bytes.subspan(length_bytes);
  if (base::as_text(bytes)[0] != '{') bad_model("{} is not a safetensors file", source_);
  if (length > model_limits::header_bytes) {
    bad_model("{} has a header of {} bytes; the limit is {}", source_, length,
              model_limits::header_bytes);
  }
  if (length > bytes.size()) bad_model("{} is truncated: it ends within its header", source_);
  try {
    const json header = json::parse(base::as_text(bytes.first(length)));
    for (const auto& [name, entry] : header.items()) {
      if (name != "__metadata__") {
        tensors_.emplace(name, read_entry(entry, bytes.subspan(length), name, source_));
      } else if (!entry.is_null()) {
        entry.get_to(metadata_);
      }
    }
  } catch (const json::exception&) {
    bad_model("{} is damaged: its header is not a table of tensors", source_);
  }
}

const TensorView& Safetensors::at(const std::string& name) const {
  const auto found = tensors_.find(name);
  if (found == tensors_.end()) bad_model("{} lacks the tensor {}", source_, name);
  return found->second;
}

std::vector<float> Safetensors::floats(const std::string& name, int64_t count) const {
  const TensorView& tensor = at(name);
  if (tensor.count() != count) {
    bad_model("{}: tensor {} holds {} values, not {}", source_, name, tensor.count(), count);
  }
  return tensor.floats();
}

SafetensorsWriter::SafetensorsWriter(const std::filesystem::path& path, size_t header_bytes)
    : file_(path), header_bytes_(header_bytes) {}

void SafetensorsWriter::add(const std::string& name, const TensorView& tensor) {
  file_.write_at(length_bytes + header_bytes_ + written_, tensor.bytes);
  entries_.push_back({name, tensor.type, tensor.shape, written_, written_ + tensor.bytes.size()});
  written_ += tensor.bytes.size();
}

void SafetensorsWriter::align(const std::string& name) {
  constexpr size_t line = 64;
  const std::vector<std::byte> zeros(line - ((length_bytes + header_bytes_ + written_) % line));
  add(name, {"U8", {std::ssize(zeros)}, zeros});
}

void SafetensorsWriter::commit(const Metadata& metadata) {
  json header = {{"__metadata__", metadata}};
  for (const Entry& entry : entries_) {
    header[entry.name] = {
        {"dtype", entry.type}, {"shape", entry.shape}, {"data_offsets", {entry.begin, entry.end}}};
  }
  std::string text = header.dump(-1, ' ', false, json::error_handler_t::replace);
  if (text.size() > header_bytes_) {
    throw Error(ErrorCode::too_large, fmt::format("a header of {} bytes exceeds the {} kept",
                                                  text.size(), header_bytes_));
  }
  text.resize(header_bytes_, ' ');
  const uint64_t length = text.size();
  file_.write_at(0, std::as_bytes(std::span(&length, 1)));
  file_.write_at(length_bytes, std::as_bytes(std::span(text)));
  file_.commit();
}

}  // namespace harken::checkpoint
