// Harken's own model file: one safetensors file that needs no other. docs/models.md specifies it.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "checkpoint/safetensors.h"
#include "harken/kernels/device.h"
#include "models/whisper/files/checkpoint.h"

namespace harken::whisper {

bool is_converted(const checkpoint::Safetensors& contents);

std::unique_ptr<Checkpoint> open_converted(const std::shared_ptr<const base::MappedFile>& file,
                                           const checkpoint::Safetensors& contents,
                                           const std::string& name);

// With a device, the file suits only those of its `weight_order`.
void write_converted(const Checkpoint& checkpoint, kernels::WeightFormat format,
                     const std::filesystem::path& output, const kernels::Device* device = nullptr);

}  // namespace harken::whisper
