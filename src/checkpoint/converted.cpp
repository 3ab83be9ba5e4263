#include "checkpoint/converted.h"

#include <charconv>
#include <optional>

#include "checkpoint/bad_model.h"
#include "checkpoint/limits.h"
#include "harken/kernels/half.h"

namespace harken::checkpoint {
namespace {

using kernels::HostMatrix;
using kernels::WeightFormat;

constexpr int group = 32;

void add_scales(SafetensorsWriter& writer, const std::string& name, const HostMatrix& matrix,
                std::span<const float> values) {
  if (values.empty()) return;
  if (matrix.group == 0) return writer.add(name, list_view("F32", values));
  std::vector<uint16_t> halves(values.size());
  std::ranges::transform(values, halves.begin(), kernels::to_half);
  writer.add(name, {"F16", {matrix.rows, matrix.groups()}, std::as_bytes(std::span(halves))});
}

}  // namespace

ConvertedReader::ConvertedReader(const Safetensors& contents, const std::string& name)
    : contents_(contents), name_(name) {
  if (const int found = number(version_key); found != converted_version) {
    bad_model("{} has format version {} and this Harken reads {}; update Harken or convert again",
              name, found, converted_version);
  }
}

int ConvertedReader::number(const char* key) const {
  int value = 0;
  const auto found = contents_.metadata().find(key);
  if (found == contents_.metadata().end()) damaged(key);
  const char* end = found->second.data() + found->second.size();
  const auto parsed = std::from_chars(found->second.data(), end, value);
  if (parsed.ec != std::errc() || parsed.ptr != end) damaged(key);
  return value;
}

std::vector<int> ConvertedReader::integers(const char* key) const {
  const TensorView& tensor = contents_.at(key);
  if (tensor.type != "I32" || tensor.count() > model_limits::vocabulary) damaged(key);
  std::vector<int> values(tensor.count());
  std::ranges::copy(tensor.bytes, reinterpret_cast<std::byte*>(values.data()));
  return values;
}

std::vector<std::string> ConvertedReader::pieces() const {
  std::string_view rest = base::as_text(contents_.at("tokens.bytes").bytes);
  std::vector<std::string> pieces;
  for (const int length : integers("tokens.lengths")) {
    if (length < 0 || length > std::ssize(rest)) damaged("tokens.lengths");
    pieces.emplace_back(rest.substr(0, length));
    rest.remove_prefix(length);
  }
  return pieces;
}

// Gives `tensor`, which holds quantised bytes, its true shape and the means to unpack it.
void ConvertedReader::attach_scales(const std::string& key, StoredTensor& tensor) const {
  std::vector<int64_t>& shape = tensor.view.shape;
  const bool nibbles = tensor.view.type == "U8";
  if ((!nibbles && tensor.view.type != "I8") || shape.size() != 2 || tensor.view.bytes.empty()) {
    damaged(key);
  }
  if (nibbles) shape[1] *= 2;
  const TensorView& scales = contents_.at(key + ".scales");
  const bool grouped = scales.shape.size() == 2;
  const auto expected =
      grouped ? std::vector{shape[0], (shape[1] + group - 1) / group} : std::vector{shape[0]};
  std::optional<TensorView> offsets;
  if (contents_.tensors().contains(key + ".offsets")) offsets = contents_.at(key + ".offsets");
  if (scales.shape != expected || (offsets && offsets->shape != expected)) damaged(key);

  int order = 0;
  if (contents_.tensors().contains(key + ".order")) {
    const std::vector<int> stated = integers((key + ".order").c_str());
    if (stated.size() != 1) damaged(key);
    order = stated[0];
  }

  tensor.format = nibbles ? WeightFormat::int4 : WeightFormat::int8;
  tensor.unpack = [=, format = tensor.format, file = tensor.file](const TensorView& view) {
    const auto owner = std::make_shared<std::pair<std::vector<float>, std::vector<float>>>(
        scales.floats(), offsets ? offsets->floats() : std::vector<float>());
    file->release(scales.bytes);
    if (offsets) file->release(offsets->bytes);
    return HostMatrix{.format = format,
                      .data = view.bytes,
                      .group = grouped ? group : 0,
                      .scales = owner->first,
                      .offsets = owner->second,
                      .owner = owner,
                      .order = order};
  };
}

void ConvertedReader::damaged(std::string_view key) const {
  bad_model("{} is damaged: its {} is missing or malformed; convert the model again", name_, key);
}

StoredTensors ConvertedReader::tensors(const std::shared_ptr<const base::MappedFile>& file) const {
  StoredTensors all;
  for (const auto& [key, view] : contents_.tensors()) {
    StoredTensor& tensor = all[key] = {file, view};
    if (contents_.tensors().contains(key + ".scales")) attach_scales(key, tensor);
  }
  return all;
}

void add_matrix(SafetensorsWriter& writer, const std::string& name, const HostMatrix& matrix) {
  const bool nibbles = matrix.format == WeightFormat::int4;
  if ((matrix.group != 0 && matrix.group != group) || (nibbles && matrix.columns % 2 != 0)) {
    bad_model("the layout of tensor {} cannot be stored; choose wider weights", name);
  }
  if (matrix.order != 0) {
    writer.add(name + ".order", list_view<int>("I32", {&matrix.order, 1}));
    writer.align(name + ".padding");  // It is used where it lies.
  }
  constexpr const char* types[] = {"F32", "F16", "I8", "U8"};
  writer.add(name, {types[static_cast<int>(matrix.format)],
                    {matrix.rows, nibbles ? matrix.columns / 2 : matrix.columns},
                    matrix.data});
  add_scales(writer, name + ".scales", matrix, matrix.scales);
  add_scales(writer, name + ".offsets", matrix, matrix.offsets);
}

void add_pieces(SafetensorsWriter& writer, const std::vector<std::string>& pieces) {
  std::vector<int> lengths;
  std::string bytes;
  for (const std::string& piece : pieces) {
    lengths.push_back(static_cast<int>(piece.size()));
    bytes += piece;
  }
  writer.add("tokens.lengths", list_view<int>("I32", lengths));
  writer.add("tokens.bytes", list_view<char>("U8", bytes));
}

}  // namespace harken::checkpoint
