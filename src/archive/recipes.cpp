#include "archive/recipes.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/digest.h"
#include "harken/models.h"
#include "harken/option_table.h"

namespace harken::archive {
namespace {

constexpr uint64_t model_pieces = 256;  // Enough to meet a fine-tune of a single layer.

}  // namespace

TranscribeOptions options_for(const Request& request, std::span<const Format> formats) {
  TranscribeOptions options = request.transcribe;
  options.word_timestamps |= std::ranges::any_of(formats, uses_word_times);
  return options;
}

void Recipes::identify_model() {
  model_.clear();
  // Whatever the default is or becomes, work that was done with it stays finished.
  if (request_.engine.model.empty()) return;
  try {
    for (const fs::path& file : model_sources(request_.engine.model)) {
      model_ += fmt::format("{:016x}", base::sampled_digest(file, model_pieces));
    }
  } catch (const Error&) {
    model_.clear();  // Loading it says why, if there is work to do.
  }
}

Recipe Recipes::of(Format format) const {
  return of(options::recipe(request_.engine.weights, request_.transcribe, format,
                            request_.outputs.options));
}

Recipe Recipes::of(const std::string& options) const {
  return {.typed = base::fingerprint(json_string(request_.engine.model) + options),
          .exact = model_.empty() ? 0 : base::fingerprint(model_ + options)};
}

ResumeKey Recipes::resume_key(const Recording& recording, std::span<const Format> formats) const {
  const std::string options =
      options::recipe(request_.engine.weights, options_for(request_, formats));
  const Recipe recipe = of(options);
  const Part asked = Part::asked_by(request_.transcribe);
  const std::string part = asked.excerpt + (asked.track ? std::to_string(*asked.track) : "");
  return {.recording = base::fingerprint(part, recording.sample()),
          .recipe = (recipe.exact != 0 ? recipe.exact : recipe.typed) ^ recording.identity().whole,
          .of_version_1 = base::fingerprint(recording.source.file_name() + recording.stamp() +
                                            json_string(request_.engine.model) + options)};
}

}  // namespace harken::archive
