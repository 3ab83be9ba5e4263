#include "models/whisper/files/converted.h"

#include <charconv>

#include "checkpoint/bad_model.h"
#include "checkpoint/limits.h"
#include "harken/kernels/half.h"
#include "models/whisper/files/description.h"
#include "models/whisper/files/stored.h"

namespace harken::whisper {
namespace {

using kernels::HostMatrix;
using kernels::WeightFormat;

constexpr const char* version_key = "harken_format";
constexpr int version = 1;
constexpr int group = 32;
// Enough for a matrix with its scales and offsets.
constexpr size_t header_bytes_per_tensor = 448;

constexpr std::pair<const char*, int ModelConfig::*> sizes[] = {
    {"width", &ModelConfig::width},
    {"hidden", &ModelConfig::hidden},
    {"encoder_layers", &ModelConfig::encoder_layers},
    {"decoder_layers", &ModelConfig::decoder_layers},
    {"mel_bins", &ModelConfig::mel_bins},
    {"vocabulary", &ModelConfig::vocabulary},
};

class Reader {
 public:
  Reader(const checkpoint::Safetensors& contents, const std::string& name)
      : contents_(contents), name_(name) {}

  [[nodiscard]] int number(const char* key) const {
    int value = 0;
    const auto found = contents_.metadata().find(key);
    if (found == contents_.metadata().end()) damaged(key);
    const char* end = found->second.data() + found->second.size();
    const auto parsed = std::from_chars(found->second.data(), end, value);
    if (parsed.ec != std::errc() || parsed.ptr != end) damaged(key);
    return value;
  }

  [[nodiscard]] std::vector<int> integers(const char* key) const {
    const checkpoint::TensorView& tensor = contents_.at(key);
    if (tensor.type != "I32" || tensor.count() > checkpoint::model_limits::vocabulary) damaged(key);
    std::vector<int> values(tensor.count());
    std::ranges::copy(tensor.bytes, reinterpret_cast<std::byte*>(values.data()));
    return values;
  }

  [[nodiscard]] std::vector<std::string> pieces() const {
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
  void attach_scales(const std::string& key, StoredTensor& tensor) const {
    std::vector<int64_t>& shape = tensor.view.shape;
    const bool nibbles = tensor.view.type == "U8";
    if ((!nibbles && tensor.view.type != "I8") || shape.size() != 2 || tensor.view.bytes.empty()) {
      damaged(key);
    }
    if (nibbles) shape[1] *= 2;
    const checkpoint::TensorView& scales = contents_.at(key + ".scales");
    const bool grouped = scales.shape.size() == 2;
    const auto expected =
        grouped ? std::vector{shape[0], (shape[1] + group - 1) / group} : std::vector{shape[0]};
    std::optional<checkpoint::TensorView> offsets;
    if (contents_.tensors().contains(key + ".offsets")) offsets = contents_.at(key + ".offsets");
    if (scales.shape != expected || (offsets && offsets->shape != expected)) damaged(key);

    tensor.format = nibbles ? WeightFormat::int4 : WeightFormat::int8;
    tensor.unpack = [=, format = tensor.format,
                     file = tensor.file](const checkpoint::TensorView& view) {
      const auto owner = std::make_shared<std::pair<std::vector<float>, std::vector<float>>>(
          scales.floats(), offsets ? offsets->floats() : std::vector<float>());
      file->release(scales.bytes);
      if (offsets) file->release(offsets->bytes);
      return HostMatrix{.format = format,
                        .data = view.bytes,
                        .group = grouped ? group : 0,
                        .scales = owner->first,
                        .offsets = owner->second,
                        .owner = owner};
    };
  }

 private:
  [[noreturn]] void damaged(std::string_view key) const {
    checkpoint::bad_model("{} is damaged: its {} is missing or malformed; convert the model again",
                          name_, key);
  }

  const checkpoint::Safetensors& contents_;
  const std::string& name_;
};

template <class Value>
checkpoint::TensorView list_view(const char* type, std::span<const Value> values) {
  return {type, {std::ssize(values)}, std::as_bytes(values)};
}

void add_scales(checkpoint::SafetensorsWriter& writer, const std::string& name,
                const HostMatrix& matrix, std::span<const float> values) {
  if (values.empty()) return;
  if (matrix.group == 0) return writer.add(name, list_view("F32", values));
  std::vector<uint16_t> halves(values.size());
  std::ranges::transform(values, halves.begin(), kernels::to_half);
  writer.add(name, {"F16", {matrix.rows, matrix.groups()}, std::as_bytes(std::span(halves))});
}

void add_matrix(checkpoint::SafetensorsWriter& writer, const std::string& name,
                const HostMatrix& matrix) {
  const bool nibbles = matrix.format == WeightFormat::int4;
  if ((matrix.group != 0 && matrix.group != group) || (nibbles && matrix.columns % 2 != 0)) {
    checkpoint::bad_model("the layout of tensor {} cannot be stored; choose wider weights", name);
  }
  constexpr const char* types[] = {"F32", "F16", "I8", "U8"};
  writer.add(name, {types[static_cast<int>(matrix.format)],
                    {matrix.rows, nibbles ? matrix.columns / 2 : matrix.columns},
                    matrix.data});
  add_scales(writer, name + ".scales", matrix, matrix.scales);
  add_scales(writer, name + ".offsets", matrix, matrix.offsets);
}

void add_tokens(checkpoint::SafetensorsWriter& writer, const ModelConfig& config,
                const Tokenizer& tokenizer) {
  std::vector<int> heads;
  for (const auto& [layer, head] : config.alignment_heads) heads.insert(heads.end(), {layer, head});
  std::vector<int> lengths;
  std::string bytes;
  for (int token = 0; token < tokenizer.special().end; ++token) {
    lengths.push_back(static_cast<int>(tokenizer.piece(token).size()));
    bytes += tokenizer.piece(token);
  }
  writer.add("alignment_heads", list_view<int>("I32", heads));
  writer.add("tokens.suppressed", list_view<int>("I32", config.suppressed));
  writer.add("tokens.suppressed_first", list_view<int>("I32", config.suppressed_first));
  writer.add("tokens.lengths", list_view<int>("I32", lengths));
  writer.add("tokens.bytes", list_view<char>("U8", bytes));
}

}  // namespace

bool is_converted(const checkpoint::Safetensors& contents) {
  return contents.metadata().contains(version_key);
}

std::unique_ptr<Checkpoint> open_converted(const std::shared_ptr<const base::MappedFile>& file,
                                           const checkpoint::Safetensors& contents,
                                           const std::string& name) {
  const Reader reader(contents, name);
  if (const int found = reader.number(version_key); found != version) {
    checkpoint::bad_model(
        "{} has format version {} and this Harken reads {}; update Harken or convert again", name,
        found, version);
  }
  Stated stated{.shape = {.name = name, .synthetic = reader.number("synthetic") != 0},
                .pieces = reader.pieces(),
                .no_timestamps = reader.number("no_timestamps"),
                .suppressed = reader.integers("tokens.suppressed"),
                .suppressed_first = reader.integers("tokens.suppressed_first")};
  for (const auto& [key, field] : sizes) stated.shape.*field = reader.number(key);
  const std::vector<int> heads = reader.integers("alignment_heads");
  for (size_t i = 0; i + 1 < heads.size(); i += 2) {
    stated.alignment_heads.emplace_back(heads[i], heads[i + 1]);
  }

  StoredTensors tensors;
  for (const auto& [key, view] : contents.tensors()) {
    StoredTensor& tensor = tensors[key] = {file, view};
    if (contents.tensors().contains(key + ".scales")) reader.attach_scales(key, tensor);
  }
  return stored_checkpoint(std::move(stated), std::move(tensors));
}

void write_converted(const Checkpoint& checkpoint, WeightFormat format,
                     const std::filesystem::path& output) {
  const ModelConfig& config = checkpoint.config();
  const std::vector<TensorShape> shapes = tensor_shapes(config);
  checkpoint::SafetensorsWriter writer(output, shapes.size() * header_bytes_per_tensor);
  for (const auto& [name, rows, columns] : shapes) {
    if (rows == 0) {
      writer.add(name, list_view<float>("F32", checkpoint.floats(name, columns)));
    } else {
      add_matrix(writer, name,
                 convert(checkpoint.matrix(name, rows, columns), format_for(name, format)));
    }
  }
  const std::shared_ptr<const Tokenizer> tokenizer = checkpoint.tokenizer();
  add_tokens(writer, config, *tokenizer);

  checkpoint::Metadata metadata = {
      {version_key, std::to_string(version)},
      {"synthetic", config.synthetic ? "1" : "0"},
      {"no_timestamps", std::to_string(tokenizer->special().no_timestamps)}};
  for (const auto& [key, field] : sizes) metadata[key] = std::to_string(config.*field);
  writer.commit(metadata);
}

}  // namespace harken::whisper
