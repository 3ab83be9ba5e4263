// A whisper.cpp model file.
#include "models/whisper/files/ggml.h"

#include "model_use.h"

namespace harken::fuzz {

void run(std::string_view input) {
  const auto file = std::make_shared<const base::MappedFile>(save_expanded("m", input));
  if (!whisper::is_ggml(file->bytes())) return;
  may_refuse(ErrorCode::bad_model, [&] { use(*whisper::open_ggml(file, "m")); });
}

}  // namespace harken::fuzz
