// Models, recordings and live streams. A function that takes a Call starts it and returns at once.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <utility>

#include "base/mailbox.h"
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

nb::list to_texts(const std::vector<std::string>& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(to_text(text));
  return list;
}

void load(Call& call, const nb::dict& given) {
  call.start([options = from_keywords<EngineOptions>(given)](const JobObserver& observer) mutable {
    options.on_download = observer.on_download;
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

void transcribe(const SharedEngine& shared, Call& call, const nb::object& source,
                const nb::dict& given) {
  call.start([shared, held = HeldInput(source),
              options = from_keywords<TranscribeOptions>(given)](const Observer& observer) {
    const Transcript summary = shared.engine->transcribe(held.input, options, observer);
    return [json = render(summary, Format::json), incomplete = summary.incomplete]() -> nb::object {
      return nb::make_tuple(to_text(json), incomplete);
    };
  });
}

void start_decoding(Call& call, const nb::object& source, bool separate_channels) {
  call.start([held = HeldInput(source), separate_channels](const Observer& observer) {
    const auto audio = std::make_shared<DecodedAudio>(
        decode_audio(held.input, separate_channels, observer.cancel));
    for (const std::string& warning : audio->warnings) observer.on_warning(warning);
    return [audio] {
      nb::list channels;
      for (std::vector<float>& channel : audio->channels) {
        channels.append(to_array(std::move(channel)));
      }
      return channels;
    };
  });
}

void start_detecting_speech(Call& call, const Floats& samples) {
  call.start([samples](const Observer& observer) {
    return
        [speech = detect_speech(values_of(samples), observer.cancel)] { return to_array(speech); };
  });
}

void start_detecting_language(const SharedEngine& shared, Call& call, const Floats& samples) {
  call.start([shared, samples](const Observer&) {
    return [guesses = detect_language(*shared.engine, values_of(samples))] {
      return nb::cast(guesses);
    };
  });
}

void start_pulling(Call& call, const std::string& model) {
  call.start([model](const JobObserver& observer) {
    return [path = pull_model(model, observer.on_download).path] { return nb::cast(path); };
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

// The stream's thread leaves its events here, and Python takes them.
struct Live {
  Live(SharedEngine its_engine, const nb::dict& given)
      : shared(std::move(its_engine)),
        stream(*shared.engine, from_keywords<LiveOptions>(given), [this](const LiveEvent& event) {
          events.post(event);
          arrival.bell->ring();
        }) {}

  nb::list take(double seconds) {
    constexpr std::array names{"speech_started", "speech_stopped", "partial", "final",
                               "turn_ended",     "flushed",        "behind"};
    arrival.wait(seconds);
    nb::list list;
    for (const LiveEvent& event : events.take()) {
      list.append(nb::make_tuple(names.at(static_cast<size_t>(event.type)), to_text(event.text),
                                 event.start, event.end, event.language));
    }
    return list;
  }

  SharedEngine shared;
  SharedBell arrival;
  base::Mailbox<LiveEvent> events;
  LiveStream stream;
};

void bind_live(nb::module_& module) {
  nb::class_<Live>(module, "Live", nb::is_weak_referenceable())
      .def(nb::init<SharedEngine, const nb::dict&>())
      .def("take", &Live::take)
      .def("push",
           [](Live& live, const Floats& samples) {
             without_gil([&] { live.stream.push(values_of(samples)); });
           })
      .def("flush", [](Live& live) { without_gil([&] { live.stream.flush(); }); })
      .def("check", [](const Live& live) { live.stream.check(); });

  nb::class_<Microphone>(module, "Microphone")
      .def(nb::init<const std::string&>())
      .def("read", [](Microphone& microphone) {
        return to_array(unlocked([&] { return microphone.read(); }));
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
