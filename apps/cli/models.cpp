// harken models
#include "harken/models.h"

#include <fmt/core.h>

#include "engine_flags.h"
#include "harken/error.h"
#include "harken/output.h"
#include "paths.h"
#include "terminal.h"
#include "values.h"

namespace harken::cli {
namespace {

std::string as_json(const std::vector<ModelEntry>& models) {
  std::string text = "[";
  for (const ModelEntry& model : models) {
    text += fmt::format(
        R"({}{{"name": {}, "repository": {}, "path": {}, "bytes": {}}})",
        text.size() > 1 ? ",\n " : "", json_string(model.name), json_string(model.repository),
        model.path.empty() ? "null" : json_string(base::path_text(model.path)), model.bytes);
  }
  return text + "]\n";
}

std::string as_table(const std::vector<ModelEntry>& models) {
  std::vector<std::vector<std::string>> rows{{"NAME", "SIZE", "DOWNLOADED", "REPOSITORY"}};
  for (const ModelEntry& model : models) {
    rows.push_back({model.name, model.bytes > 0 ? size_text(model.bytes) : "",
                    model.path.empty() ? "" : "yes", model.repository});
  }
  return table_text(rows, "<><<");
}

void pull(const std::string& name) {
  print(base::path_text(pull_model(name, download_observer()).path) + '\n');
}

void remove(const std::string& name) {
  remove_model(name);
  note("Removed " + name);
}

}  // namespace

int run_models(Arguments arguments) {
  bool json = false;
  Flags flags(
      "models [list | pull MODEL... | remove MODEL...]",
      "Manages the model cache, which is shared with other Hugging Face clients. A model is "
      "also\ndownloaded when it is first used. 'pull' prints where the model is.");
  flags.toggle("--json", "List as JSON", json);
  add_model_dir_flag(flags);
  const std::vector<std::string> words = flags.parse(arguments);
  const size_t action = words.empty() ? 0 : parse_choice(words.front(), {"list", "pull", "remove"});
  if (action == 0) {
    if (words.size() > 1) usage_error("'harken models list' takes no model");
    print(json ? as_json(list_models()) : as_table(list_models()));
    return success_status;
  }
  if (words.size() < 2) usage_error("name a model, as in 'harken models " + words[0] + " base'");

  int status = success_status;
  for (const std::string& name : std::span(words).subspan(1)) {
    try {
      (action == 1 ? pull : remove)(name);
    } catch (const Error& error) {
      if (interrupted()) throw;
      report_error(error.what());
      status = failure_status;
    }
  }
  return status;
}

}  // namespace harken::cli
