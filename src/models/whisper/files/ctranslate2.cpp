// The file is a version, the kind of model and its revision, the variables, and then aliases for
// those that equal another, all unaligned. A string is a 16-bit length that counts its closing
// zero. An int8 matrix has a variable beside it with a divisor for each row. The projections of an
// attention are stacked: queries, keys and values, or across to the audio, keys and values.
#include "models/whisper/files/ctranslate2.h"

#include <array>
#include <cmath>
#include <cstring>

#include "checkpoint/bad_model.h"
#include "checkpoint/limits.h"

namespace harken::whisper {
namespace {

using kernels::HostMatrix;
using kernels::WeightFormat;

constexpr uint32_t file_version = 6;
constexpr uint32_t whisper_revision = 3;

struct Type {
  const char* name;
  uint64_t bytes;
};

constexpr std::array<Type, 6> types{
    {{"F32", 4}, {"I8", 1}, {"I16", 2}, {"I32", 4}, {"F16", 2}, {"BF16", 2}}};

// One of `parts` equal runs of rows.
checkpoint::TensorView share_of(checkpoint::TensorView view, int part, int parts) {
  const size_t bytes = view.bytes.size() / parts;
  view.shape[0] /= parts;
  view.bytes = view.bytes.subspan(part * bytes, bytes);
  return view;
}

HostMatrix with_scales(const checkpoint::TensorView& weights,
                       const checkpoint::TensorView& divisors) {
  const auto scales = std::make_shared<std::vector<float>>(divisors.floats());
  for (float& scale : *scales) scale = std::isnormal(scale) ? 1 / scale : 0;
  return {.format = WeightFormat::int8, .data = weights.bytes, .scales = *scales, .owner = scales};
}

class Reader {
 public:
  Reader(const std::filesystem::path& path, const std::string& name)
      : file_(std::make_shared<const base::MappedFile>(path)), rest_(file_->bytes()), name_(name) {}

  CTranslate2Weights read() {
    read_variables();
    const ModelConfig shape = read_shape();
    linear("encoder/conv1", {"encoder.conv1"});
    linear("encoder/conv2", {"encoder.conv2"});
    weight("decoder/embeddings", {"decoder.embed_tokens"});
    stack("encoder", shape.encoder_layers);
    stack("decoder", shape.decoder_layers);
    file_->release(file_->bytes());
    return {shape, std::move(tensors_)};
  }

 private:
  std::span<const std::byte> take(uint64_t count) {
    if (count > rest_.size())
      checkpoint::bad_model("{} is truncated; download or copy it again", name_);
    return std::exchange(rest_, rest_.subspan(count)).first(count);
  }

  template <class Value>
  Value number(std::string_view what, uint64_t limit) {
    Value value;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    if (value > limit)
      checkpoint::bad_model("{} is damaged: it has a {} of {}", name_, what, value);
    return value;
  }

  std::string text() {
    const std::string_view letters = base::as_text(take(number<uint16_t>("name's length", 256)));
    return std::string(letters.substr(0, letters.find('\0')));
  }

  void read_variables() {
    if (number<uint32_t>("version", UINT32_MAX) != file_version || text() != "WhisperSpec" ||
        number<uint32_t>("revision", UINT32_MAX) != whisper_revision) {
      checkpoint::bad_model(
          "{} is not revision {} of Whisper in version {} of CTranslate2's format; convert "
          "it again, or use its original",
          name_, whisper_revision, file_version);
    }
    for (auto left = number<uint32_t>("tensor count", checkpoint::model_limits::tensors); left > 0;
         --left) {
      checkpoint::TensorView& view = variables_[text()];
      view.shape.resize(number<uint8_t>("rank", 3));
      for (int64_t& size : view.shape)
        size = number<uint32_t>("size", checkpoint::model_limits::vocabulary);
      const Type& type = types.at(number<uint8_t>("type", types.size() - 1));
      view.type = type.name;
      view.bytes = take(number<uint32_t>("length", UINT32_MAX));
      if (view.bytes.size() != view.count() * type.bytes) {
        checkpoint::bad_model("{} is damaged: a tensor's bytes do not fit its shape", name_);
      }
    }
    for (auto left = number<uint32_t>("alias count", checkpoint::model_limits::tensors); left > 0;
         --left) {
      const std::string alias = text();
      const checkpoint::TensorView original = variable(text());
      variables_[alias] = original;
    }
  }

  [[nodiscard]] const checkpoint::TensorView& variable(const std::string& name) const {
    const auto found = variables_.find(name);
    if (found == variables_.end() || found->second.shape.empty()) {
      checkpoint::bad_model("{} is damaged: it lacks the tensor {}", name_, name);
    }
    return found->second;
  }

  [[nodiscard]] int size(const std::string& name, size_t axis) const {
    const std::vector<int64_t>& shape = variable(name).shape;
    return axis < shape.size() ? static_cast<int>(shape[axis]) : 0;
  }

  [[nodiscard]] int layers(std::string_view side) const {
    int count = 0;
    while (variables_.contains(fmt::format("{}/layer_{}/ffn/linear_0/weight", side, count)))
      ++count;
    return count;
  }

  [[nodiscard]] int heads(const std::string& side) const {
    const auto found = variables_.find(side + "/num_heads");
    const bool stated = found != variables_.end() && !found->second.bytes.empty();
    return stated ? static_cast<int>(found->second.bytes.front()) : 0;
  }

  [[nodiscard]] ModelConfig read_shape() const {
    ModelConfig shape{.name = name_,
                      .width = size("encoder/conv1/weight", 0),
                      .hidden = size("encoder/layer_0/ffn/linear_0/weight", 0),
                      .encoder_layers = layers("encoder"),
                      .decoder_layers = layers("decoder"),
                      .mel_bins = size("encoder/conv1/weight", 1),
                      .vocabulary = size("decoder/embeddings/weight", 0)};
    check_fixed_sizes(shape, {.encoder_heads = heads("encoder"),
                              .decoder_heads = heads("decoder"),
                              .decoder_hidden = size("decoder/layer_0/ffn/linear_0/weight", 0),
                              .audio_positions = size("encoder/position_encodings/encodings", 0),
                              .text_positions = size("decoder/position_encodings/encodings", 0)});
    if (variable("decoder/projection/weight").bytes.data() !=
        variable("decoder/embeddings/weight").bytes.data()) {
      checkpoint::bad_model("{} departs from Whisper in its output layer", name_);
    }
    return shape;
  }

  // Shares the rows of one variable among the tensors `to`.
  void split(const std::string& from, const std::vector<std::string>& to, const char* suffix) {
    const checkpoint::TensorView& whole = variable(from);
    const int parts = static_cast<int>(to.size());
    if (whole.shape[0] % parts != 0 ||
        (whole.type == "I8" && variable(from + "_scale").shape != std::vector{whole.shape[0]})) {
      checkpoint::bad_model("{} is damaged: the tensor {} has the wrong shape", name_, from);
    }
    for (int part = 0; part < parts; ++part) {
      StoredTensor& tensor = tensors_[to[part] + suffix] = {file_, share_of(whole, part, parts)};
      if (whole.type != "I8") continue;
      tensor.format = WeightFormat::int8;
      tensor.unpack = [divisors = share_of(variable(from + "_scale"), part, parts)](
                          const checkpoint::TensorView& view) {
        return with_scales(view, divisors);
      };
    }
  }

  void weight(const std::string& from, const std::vector<std::string>& to) {
    split(from + "/weight", to, ".weight");
  }

  void linear(const std::string& from, const std::vector<std::string>& to) {
    weight(from, to);
    split(from + "/bias", to, ".bias");
  }

  void norm(const std::string& from, const std::string& to) {
    split(from + "/layer_norm/gamma", {to}, ".weight");
    split(from + "/layer_norm/beta", {to}, ".bias");
  }

  void layer(const std::string& from, const std::string& to, bool listens) {
    const std::string self = to + ".self_attn";
    norm(from + "/self_attention", self + "_layer_norm");
    linear(from + "/self_attention/linear_0",
           {self + ".q_proj", self + ".k_proj", self + ".v_proj"});
    linear(from + "/self_attention/linear_1", {self + ".out_proj"});
    norm(from + "/ffn", to + ".final_layer_norm");
    linear(from + "/ffn/linear_0", {to + ".fc1"});
    linear(from + "/ffn/linear_1", {to + ".fc2"});
    if (!listens) return;
    const std::string cross = to + ".encoder_attn";
    norm(from + "/attention", cross + "_layer_norm");
    linear(from + "/attention/linear_0", {cross + ".q_proj"});
    linear(from + "/attention/linear_1", {cross + ".k_proj", cross + ".v_proj"});
    linear(from + "/attention/linear_2", {cross + ".out_proj"});
  }

  void stack(const std::string& side, int count) {
    split(side + "/position_encodings/encodings", {side + ".embed_positions"}, ".weight");
    norm(side, side + ".layer_norm");
    for (int index = 0; index < count; ++index) {
      layer(fmt::format("{}/layer_{}", side, index), fmt::format("{}.layers.{}", side, index),
            side == "decoder");
    }
  }

  std::shared_ptr<const base::MappedFile> file_;
  std::span<const std::byte> rest_;
  const std::string& name_;
  std::map<std::string, checkpoint::TensorView> variables_;
  StoredTensors tensors_;
};

}  // namespace

CTranslate2Weights read_ctranslate2(const std::filesystem::path& path, const std::string& name) {
  return Reader(path, name).read();
}

}  // namespace harken::whisper
