// Folder runs, and the parts of them that harken.ray uses.
#include "harken/archive.h"

#include <fmt/core.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <sstream>

#include "base/files.h"
#include "jobs.h"
#include "options.h"

namespace harken::python {
namespace {

using Path = std::filesystem::path;

nb::list to_tuples(const std::vector<archive::Result>& results) {
  constexpr std::array statuses{"done", "skipped", "failed"};
  nb::list list;
  for (const archive::Result& result : results) {
    list.append(nb::make_tuple(base::text_path(result.name),
                               statuses.at(static_cast<size_t>(result.status)), result.written,
                               to_text(result.doubt), to_text(result.error)));
  }
  return list;
}

std::vector<archive::Result> run_to_end(archive::Request request, const JobObserver& observer) {
  std::vector<archive::Result> results;
  const auto keep = [&](const archive::Result& result) {
    if (!result.error.empty()) observer.on_warning(result.error);
    results.push_back(result);
  };
  const auto show = [&](const archive::Tally& tally) {
    observer.on_progress({static_cast<double>(tally.finished), static_cast<double>(tally.files)});
  };
  request.outputs.options.on_warning = observer.on_warning;
  archive::Run run(request, {.on_result = keep,
                             .on_progress = show,
                             .on_warning = observer.on_warning,
                             .cancel = observer.cancel});
  if (!run.has_work() || *observer.cancel) return results;
  request.engine.task = request.transcribe.task;
  request.engine.beam_size = request.transcribe.search.beam_size;
  request.engine.on_later_download = request.engine.on_download = observer.on_download;
  request.engine.only_for = request.transcribe;
  const Engine engine(request.engine);
  for (const std::string& warning : engine.info().warnings) observer.on_warning(warning);
  run.transcribe(engine);
  if (run.summary().halted) engine.check(request.transcribe);  // Throws the device's failure.
  return results;
}

void start_run(Call& call, const std::vector<Path>& inputs, const std::optional<Path>& folder,
               const std::vector<std::string>& formats, const nb::dict& shape, bool overwrite,
               const nb::dict& engine, const nb::dict& given) {
  archive::Request request{inputs,
                           from_keywords<EngineOptions>(engine),
                           from_keywords<TranscribeOptions>(given),
                           {{}, folder, overwrite}};
  options::check(request.transcribe);
  request.outputs.options = from_keywords<OutputOptions>(shape);
  options::check(request.outputs.options);
  for (const std::string& name : formats) request.outputs.formats.push_back(parse_format(name));
  call.start([request](const JobObserver& observer) {
    return [results = run_to_end(request, observer)] { return to_tuples(results); };
  });
}

void start_walk(Call& call, const Path& folder) {
  call.start([folder](const Observer& observer) {
    std::vector<archive::Result> failures;
    const auto keep = [&](const archive::Result& result) { failures.push_back(result); };
    std::vector<Path> found =
        archive::find_recordings(folder, {.on_result = keep, .cancel = observer.cancel});
    return [found = std::move(found), failures]() -> nb::object {
      return nb::make_tuple(found, to_tuples(failures));
    };
  });
}

// Ray's rows store this spelling of an identity.
std::optional<std::string> identify(const Path& file, const std::optional<std::string>& stored) {
  std::optional<archive::Identity> identity;
  if (stored) {
    identity.emplace();
    std::istringstream fields(*stored);
    fields >> std::hex >> identity->sample >> identity->whole >> std::ws;
    std::getline(fields, identity->stamp);
  }
  without_gil([&] { identity = archive::identify(file, identity); });
  if (!identity) return std::nullopt;
  return fmt::format("{:016x} {:016x} {}", identity->sample, identity->whole, identity->stamp);
}

}  // namespace

void bind_archive(nb::module_& module) {
  using nb::arg;
  module.def("run_folder", start_run, arg(), arg(), arg().none(), arg(), arg(), arg(), arg(),
             arg());
  module.def("find_recordings", start_walk);
  module.def("identify", identify, arg(), arg().none());
}

}  // namespace harken::python
