// A family of recognisers, such as Whisper: its names, its files, and how they become a Model.
#pragma once

#include <filesystem>
#include <optional>

#include "harken/engine.h"
#include "harken/kernels/device.h"
#include "hub/hub.h"
#include "hub/removal.h"
#include "runtime/model.h"
#include "runtime/profile.h"

namespace harken::runtime {

struct LoadOptions {
  kernels::WeightFormat format = kernels::WeightFormat::f32;
  int batch = 0;  // The most windows in flight; 0 to suit the device.
  int beam_size = 1;
  // What may still be allocated on the device. Ask once the weights are there.
  std::function<size_t()> spare_bytes;
  Profile* profile = nullptr;
  // Of the encoder's products, whose weights then take 8 bits whatever `format` is.
  kernels::Rounding rounding = kernels::Rounding::none;
  bool rounded_memory = false;  // Whether what the decoder keeps of the audio may take 8 bits.
};

// A model whose files are open and have been checked, and which is on no device yet.
class StoredModel {
 public:
  virtual ~StoredModel() = default;
  [[nodiscard]] virtual Traits traits() const = 0;
  [[nodiscard]] virtual ModelShape shape() const { return {.vocabulary = traits().vocabulary}; }
  [[nodiscard]] virtual kernels::WeightFormat format() const = 0;  // Of the large matrices.
  // The narrowest weights that may be chosen for it when the user has not asked for them.
  [[nodiscard]] virtual kernels::WeightFormat narrowest_safe() const {
    return kernels::WeightFormat::int4;
  }
  // Whether converting it for this device takes so long that the result should be kept.
  [[nodiscard]] virtual bool slow_to_convert(const kernels::DeviceInfo&) const { return false; }
  // About what the weights and one window take on a device.
  [[nodiscard]] virtual size_t least_bytes(kernels::WeightFormat format, int beam_size) const = 0;
  [[nodiscard]] virtual std::unique_ptr<Model> load(const kernels::Device& device,
                                                    const LoadOptions& options) const = 0;
  // Writes one self-contained file, atomically.
  virtual void convert(kernels::WeightFormat format, const std::filesystem::path& output) const = 0;
  // As `convert`, but the file need suit only devices of this one's `weight_order`.
  virtual void convert_for(const kernels::Device& /*device*/, kernels::WeightFormat format,
                           const std::filesystem::path& output) const {
    convert(format, output);
  }
};

struct NamedModel {
  std::string name;
  std::string repository;  // On the hub.
};

// A path is a model's folder or one of its files. Failures throw ErrorCode::bad_model.
class Family {
 public:
  virtual ~Family() = default;
  // Whether it is of this family. Of a folder, only the configuration may have arrived.
  [[nodiscard]] virtual bool claims(const std::filesystem::path& path) const = 0;
  // The files that opening it would read; empty unless all that are needed are there.
  [[nodiscard]] virtual std::vector<std::filesystem::path> files(
      const std::filesystem::path& path) const = 0;
  [[nodiscard]] virtual std::unique_ptr<StoredModel> open(const std::filesystem::path& path,
                                                          const std::string& name) const = 0;

  // The rest is for a family with models on the hub.
  [[nodiscard]] virtual std::vector<NamedModel> catalogue() const { return {}; }
  // The catalogue's name for what was typed, which is in lower case and may be an alias.
  [[nodiscard]] virtual std::string usual_name(std::string typed) const { return typed; }
  // Random weights in the shape of a model of the catalogue, or null if there are none.
  [[nodiscard]] virtual std::unique_ptr<StoredModel> open_synthetic(
      const std::string& /*name*/) const {
    return nullptr;
  }
  // Gets the files that go with a configuration. The weights come last, so that a snapshot which
  // has them is complete.
  virtual void fetch(hub::Fetcher& /*fetcher*/) const {}
  [[nodiscard]] virtual hub::OwnFiles own_files(const std::filesystem::path& /*snapshot*/) const {
    return {};
  }
};

}  // namespace harken::runtime
