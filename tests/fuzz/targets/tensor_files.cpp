// A PyTorch checkpoint, its pickle alone, or an ONNX file, by how the input starts.
#include "checkpoint/onnx.h"
#include "checkpoint/pickle.h"
#include "checkpoint/pytorch.h"
#include "fuzz.h"

namespace harken::fuzz {

void run(std::string_view input) {
  const std::span bytes = std::as_bytes(std::span(input));
  may_refuse(ErrorCode::bad_model, [&] {
    if (input.starts_with('\x80')) {
      const checkpoint::Pickle pickle = checkpoint::read_pickle(bytes, "m");
      return require(pickle.root < pickle.values.size(), "a pickle has a root");
    }
    for (const auto& [name, tensor] : checkpoint::is_pytorch(bytes)
                                          ? checkpoint::read_pytorch(bytes, "m").tensors
                                          : checkpoint::read_onnx(bytes, "m")) {
      require(std::ssize(tensor.floats()) == tensor.count(), "a tensor fills its shape");
    }
  });
}

}  // namespace harken::fuzz
