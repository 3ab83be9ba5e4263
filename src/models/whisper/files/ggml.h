// whisper.cpp's model files.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "harken/files.h"
#include "model/checkpoint.h"

namespace harken {

bool is_ggml(std::span<const std::byte> bytes);

std::unique_ptr<Checkpoint> open_ggml(const std::shared_ptr<const MappedFile>& file,
                                      const std::string& name);

}  // namespace harken
