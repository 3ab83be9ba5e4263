// An ONNX file is a Protocol Buffers message. Only three of its nested types matter here, so their
// fields are picked out by the numbers that onnx.proto gives them.
#include "checkpoint/onnx.h"

#include "checkpoint/bad_model.h"
#include "checkpoint/foreign.h"
#include "checkpoint/limits.h"

namespace harken::checkpoint {
namespace {

using Bytes = std::span<const std::byte>;

constexpr uint64_t model_graph = 7, graph_initializer = 5;
enum TensorField : uint8_t { dims = 1, data_type = 2, float_data = 4, name = 8, raw_data = 9 };
enum WireType : uint8_t { varint = 0, fixed64 = 1, delimited = 2, fixed32 = 5 };

struct Field {
  uint64_t number = 0;
  uint64_t type = 0;
  uint64_t value = 0;
  Bytes bytes;
};

class Message {
 public:
  Message(Bytes bytes, const std::string& source) : rest_(bytes), source_(source) {}

  [[nodiscard]] bool empty() const { return rest_.empty(); }

  uint64_t number() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<uint64_t>(take(1)[0]);
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    refuse();
  }

  Field next() {
    const uint64_t key = number();
    Field field{.number = key >> 3, .type = key & 7};
    if (field.type == varint) {
      field.value = number();
    } else if (field.type == delimited) {
      field.bytes = take(number());
    } else if (field.type == fixed32 || field.type == fixed64) {
      take(field.type == fixed32 ? 4 : 8);
    } else {
      refuse();
    }
    return field;
  }

  [[noreturn]] void refuse() const {
    bad_model("{} is truncated, or not an ONNX file; download or copy it again", source_);
  }

 private:
  Bytes take(uint64_t count) {
    if (count > rest_.size()) refuse();
    return std::exchange(rest_, rest_.subspan(count)).first(count);
  }

  Bytes rest_;
  const std::string& source_;
};

void read_tensor(Bytes bytes, const std::string& source, std::map<std::string, TensorView>& into) {
  TensorView view;
  std::string key;
  const auto add_axis = [&](uint64_t size) {
    if (view.shape.size() == model_limits::axes)
      bad_model("{} has a tensor of more than {} axes", source, model_limits::axes);
    view.shape.push_back(static_cast<int64_t>(size));
  };
  for (Message tensor(bytes, source); !tensor.empty();) {
    const Field field = tensor.next();
    if (field.number == dims && field.type == varint) {
      add_axis(field.value);
    } else if (field.number == dims) {
      for (Message list(field.bytes, source); !list.empty();) add_axis(list.number());
    } else if (field.number == data_type) {
      view.type = field.value == 1    ? "F32"
                  : field.value == 10 ? "F16"
                  : field.value == 16 ? "BF16"
                                      : "";
    } else if (field.number == name) {
      key = base::as_text(field.bytes).substr(0, model_limits::name_bytes);
    } else if (field.number == raw_data || field.number == float_data) {
      view.bytes = field.bytes;
    }
  }
  if (view.type.empty()) return;
  if (!view.is_whole()) {
    bad_model("{}: the values of tensor {} do not fit its shape, or are in another file", source,
              key);
  }
  into[key] = std::move(view);
  if (into.size() > model_limits::tensors)
    bad_model("{} has more than {} tensors", source, model_limits::tensors);
}

}  // namespace

std::map<std::string, TensorView> read_onnx(Bytes bytes, const std::string& source) {
  refuse_foreign(bytes, source);
  std::map<std::string, TensorView> tensors;
  Message model(bytes, source);
  while (!model.empty()) {
    const Field part = model.next();
    if (part.number != model_graph) continue;
    for (Message graph(part.bytes, source); !graph.empty();) {
      if (const Field field = graph.next(); field.number == graph_initializer)
        read_tensor(field.bytes, source, tensors);
    }
  }
  if (tensors.empty()) model.refuse();
  return tensors;
}

}  // namespace harken::checkpoint
