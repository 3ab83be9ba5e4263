// A whisper.cpp model file.
#include "model/ggml.h"

#include "model_use.h"

namespace harken::fuzz {

void run(std::string_view input) {
  const auto file = std::make_shared<const MappedFile>(save_expanded("m", input));
  if (!is_ggml(file->bytes())) return;
  may_refuse(ErrorCode::bad_model, [&] { use(*open_ggml(file, "m")); });
}

}  // namespace harken::fuzz
