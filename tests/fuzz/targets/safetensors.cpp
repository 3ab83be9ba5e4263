// A safetensors file, read as a table and as a converted model. An input that starts with a brace
// is a header, a zero and the data; the header's length is then filled in, so that edits keep it
// valid.
#include "model_use.h"
#include "models/whisper/files/converted.h"

namespace harken::fuzz {

void run(std::string_view input) {
  std::string bytes;
  if (input.starts_with('{')) {
    const std::string_view header = take_part(input);
    const uint64_t length = header.size();
    bytes.append(base::as_text(std::as_bytes(std::span(&length, 1)))).append(header);
  }
  const std::filesystem::path path = save_expanded("m", bytes.append(input));
  const auto file = std::make_shared<const base::MappedFile>(path);
  may_refuse(ErrorCode::bad_model, [&] {
    const checkpoint::Safetensors contents(file->bytes(), "m");
    if (parakeet::is_parakeet(path)) return use(parakeet::open_checkpoint(path, "m"));
    if (whisper::is_converted(contents)) return use(*whisper::open_converted(file, contents, "m"));
    for (const auto& [name, tensor] : contents.tensors()) {
      if (tensor.bytes.size() > 4096) continue;
      require(std::ssize(tensor.floats()) == tensor.count(), "a tensor fills its shape");
    }
  });
}

}  // namespace harken::fuzz
