// Harken's own model file: one safetensors file that needs no other. docs/models.md specifies it.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "model/checkpoint.h"
#include "model/safetensors.h"

namespace harken {

bool is_converted(const Safetensors& contents);

std::unique_ptr<Checkpoint> open_converted(const std::shared_ptr<const MappedFile>& file,
                                           const Safetensors& contents, const std::string& name);

void write_converted(const Checkpoint& checkpoint, kernels::WeightFormat format,
                     const std::filesystem::path& output);

}  // namespace harken
