// Models, recordings and live streams. A function that takes a Job starts it and returns at once.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <array>

#include "harken/analysis.h"
#include "harken/microphone.h"
#include "harken/models.h"
#include "harken/output.h"
#include "jobs.h"
#include "options.h"

namespace harken::python {
namespace {

// Jobs and streams share the engine, so closing a model never pulls it from under them.
struct SharedEngine {
  std::shared_ptr<const Engine> engine;
};

struct HeldInput {
  explicit HeldInput(const nb::object& source) : owner(source) {
    if (nb::isinstance<nb::bytes>(source)) {
      const auto bytes = nb::borrow<nb::bytes>(source);
      input = EncodedAudio{{static_cast<const std::byte*>(bytes.data()), bytes.size()}};
    } else if (nb::isinstance<nb::str>(source)) {
      input = nb::cast<std::filesystem::path>(source);
    } else {
      const auto [samples, rate] = nb::cast<std::pair<Floats, int>>(source);
      array = samples;
      input =
          Samples{values_of(array), rate, array.ndim() == 2 ? static_cast<int>(array.shape(1)) : 1};
    }
  }

  nb::object owner;
  Floats array;
  AudioInput input;
};

DownloadObserver download_observer(const Job& job) {
  return [&job](const Download& download) {
    job.post({"download", download.file, static_cast<double>(download.done),
              static_cast<double>(download.total)});
    return !job.cancelled();
  };
}

nb::list to_texts(const std::vector<std::string>& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(to_text(text));
  return list;
}

void load(Job& job, const nb::dict& given) {
  auto options = from_keywords<EngineOptions>(given);
  options.on_download = download_observer(job);
  job.start([options] {
    const SharedEngine loaded{std::make_shared<const Engine>(options)};
    return [loaded] { return nb::cast(loaded, nb::rv_policy::copy); };
  });
}

nb::dict describe(const SharedEngine& shared) {
  const EngineInfo& info = shared.engine->info();
  nb::dict about;
  about["name"] = to_text(info.model);
  about["weights"] = info.weights;
  about["device"] = to_text(info.device);
  about["multilingual"] = info.multilingual;
  about["translates"] = info.translates;
  about["batch"] = info.batch;
  about["concurrency"] = shared.engine->concurrency();
  about["warnings"] = to_texts(info.warnings);
  return about;
}

void transcribe(const SharedEngine& shared, Job& job, const nb::object& source,
                const nb::dict& given) {
  job.start([shared, &job, held = HeldInput(source),
             options = from_keywords<TranscribeOptions>(given)] {
    const Transcript summary = shared.engine->transcribe(
        held.input, options,
        {.on_segment = [&](const Segment& found) { job.post({"segment", segment_json(found)}); },
         .on_progress =
             [&](const Progress& progress) {
               job.post({"progress", {}, progress.position, progress.duration, progress.language});
             },
         .on_warning = [&](const std::string& warning) { job.post({"warning", warning}); },
         .cancel = &job.cancelled(),
         .keep_segments = false});
    return [json = render(summary, Format::json), incomplete = summary.incomplete]() -> nb::object {
      return nb::make_tuple(to_text(json), incomplete);
    };
  });
}

void start_decoding(Job& job, const nb::object& source, bool separate_channels) {
  job.start([&job, held = HeldInput(source), separate_channels] {
    const auto audio = std::make_shared<DecodedAudio>(
        decode_audio(held.input, separate_channels, &job.cancelled()));
    for (const std::string& warning : audio->warnings) job.post({"warning", warning});
    return [audio] {
      nb::list channels;
      for (std::vector<float>& channel : audio->channels) {
        channels.append(to_array(std::move(channel)));
      }
      return channels;
    };
  });
}

void start_detecting_speech(Job& job, const Floats& samples) {
  job.start([&job, samples] {
    return
        [speech = detect_speech(values_of(samples), &job.cancelled())] { return to_array(speech); };
  });
}

void start_detecting_language(const SharedEngine& shared, Job& job, const Floats& samples) {
  job.start([shared, samples] {
    return [guesses = detect_language(*shared.engine, values_of(samples))] {
      return nb::cast(guesses);
    };
  });
}

void start_pulling(Job& job, const std::string& model) {
  job.start([&job, model] {
    return [path = pull_model(model, download_observer(job)).path] { return nb::cast(path); };
  });
}

nb::list known_models() {
  nb::list list;
  for (const ModelEntry& entry : list_models()) {
    list.append(nb::make_tuple(entry.name, entry.repository,
                               entry.path.empty() ? nb::none() : nb::cast(entry.path)));
  }
  return list;
}

// Posts each event under the name of its type.
struct Live {
  Live(const SharedEngine& its_engine, const Mailbox& mailbox, const nb::dict& given)
      : shared(its_engine),
        stream(*shared.engine, from_keywords<LiveOptions>(given),
               [mailbox](const LiveEvent& event) {
                 constexpr std::array names{"speech_started", "speech_stopped", "partial", "final",
                                            "turn_ended",     "flushed",        "behind"};
                 mailbox.post(0, {names.at(static_cast<size_t>(event.type)), event.text,
                                  event.start, event.end, event.language});
               }) {}

  SharedEngine shared;
  LiveStream stream;
};

void bind_live(nb::module_& module) {
  nb::class_<Live>(module, "Live", nb::is_weak_referenceable())
      .def(nb::init<const SharedEngine&, const Mailbox&, const nb::dict&>())
      .def("push",
           [](Live& live, const Floats& samples) {
             without_gil([&] { live.stream.push(values_of(samples)); });
           })
      .def("flush", [](Live& live) { without_gil([&] { live.stream.flush(); }); })
      .def("check", [](const Live& live) { live.stream.check(); });

  nb::class_<Microphone>(module, "Microphone")
      .def(nb::init<const std::string&>())
      .def("read", [](Microphone& microphone) {
        std::vector<float> samples;
        without_gil([&] { samples = microphone.read(); });
        return to_array(std::move(samples));
      });
}

}  // namespace

void bind_speech(nb::module_& module) {
  nb::class_<SharedEngine>(module, "Engine", nb::is_weak_referenceable())
      .def("describe", describe)
      .def("check",
           [](const SharedEngine& shared, const nb::dict& given) {
             shared.engine->check(from_keywords<TranscribeOptions>(given));
           })
      .def("transcribe", transcribe)
      .def("detect_language", start_detecting_language);
  module.def("load", load);
  module.def("decode_audio", start_decoding);
  module.def("detect_speech", start_detecting_speech);
  module.attr("speech_frame_samples") = speech_frame_samples;
  module.def("pull_model", start_pulling);
  module.def("models", known_models);
  bind_live(module);
}

}  // namespace harken::python
