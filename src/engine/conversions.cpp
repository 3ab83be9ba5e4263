#include "engine/conversions.h"

#include <fmt/core.h>

#include "base/files.h"
#include "base/host.h"
#include "checkpoint/converted.h"
#include "hub/hub_cache.h"
#include "runtime/placement.h"

namespace harken::engine {
namespace fs = std::filesystem;
namespace {

using kernels::WeightFormat;

class Kept final : public runtime::StoredModel {
 public:
  Kept(std::unique_ptr<StoredModel> model, const runtime::Family& family, fs::path folder)
      : model_(std::move(model)), family_(family), folder_(std::move(folder)) {}

  [[nodiscard]] runtime::Traits traits() const override { return model_->traits(); }
  [[nodiscard]] ModelShape shape() const override { return model_->shape(); }
  [[nodiscard]] WeightFormat format() const override { return model_->format(); }
  [[nodiscard]] WeightFormat narrowest_safe() const override { return model_->narrowest_safe(); }
  [[nodiscard]] size_t least_bytes(WeightFormat format, int beam_size) const override {
    return model_->least_bytes(format, beam_size);
  }
  void convert(WeightFormat format, const fs::path& output) const override {
    model_->convert(format, output);
  }

  [[nodiscard]] std::unique_ptr<runtime::Model> load(
      const kernels::Device& device, const runtime::LoadOptions& options) const override {
    const bool wanted = options.format > format() && model_->slow_to_convert(device.info());
    const auto copy = wanted ? open_copy(device, options.format) : nullptr;
    return (copy ? copy : model_)->load(device, options);
  }

 private:
  // Null where there is no room for one, which costs only time.
  [[nodiscard]] std::unique_ptr<StoredModel> open_copy(const kernels::Device& device,
                                                       WeightFormat format) const {
    const std::string name = fmt::format("{}-{}-v{}", runtime::format_name(format),
                                         device.info().weight_order, checkpoint::converted_version);
    const fs::path path = folder_ / (name + ".safetensors");
    try {
      return family_.open(path, traits().name);
    } catch (const Error&) {
      std::error_code ignored;
      fs::remove(path, ignored);  // If there is one, it is damaged.
    }
    try {
      // What a conversion that was killed has left is cleared by the next to hold the lock.
      const fs::path drafts = folder_ / name;
      base::make_folders(drafts);
      base::File lock(folder_ / (name + ".lock"), base::File::Mode::update);
      if (!lock.try_lock()) return nullptr;
      std::error_code ignored;
      for (const auto& left : fs::directory_iterator(drafts, ignored)) fs::remove(left, ignored);
      model_->convert_for(device, format, drafts / "draft");
      base::replace_file(drafts / "draft", path);
      return family_.open(path, traits().name);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::io) throw;
      return nullptr;
    }
  }

  std::unique_ptr<StoredModel> model_;
  const runtime::Family& family_;
  fs::path folder_;
};

}  // namespace

fs::path conversions_of(const std::string& repository) {
  return base::cache_folder() / "models" / hub::CachedRepository(repository).folder().filename();
}

std::unique_ptr<runtime::StoredModel> with_kept_conversion(
    std::unique_ptr<runtime::StoredModel> model, const runtime::Family& family,
    const std::string& repository, const fs::path& snapshot) {
  return std::make_unique<Kept>(std::move(model), family,
                                conversions_of(repository) / snapshot.filename());
}

}  // namespace harken::engine
