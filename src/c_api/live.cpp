#include "harken/live.h"

#include <fmt/core.h>

#include "c_api/handles.h"
#include "c_api/options.h"
#include "c_api/status.h"
#include "harken/option_table.h"

using namespace harken;
using namespace harken::c_api;

struct harken_live {
  LiveStream stream;
};

namespace {

void deliver(const LiveEvent& event, const harken_callbacks& calls) {
  const bool is_final = event.type == LiveEvent::Type::final;
  if ((is_final || event.type == LiveEvent::Type::partial) && calls.on_live_text != nullptr) {
    calls.on_live_text(calls.user, event.text.c_str(), is_final, event.start, event.end);
  }
  if (event.type == LiveEvent::Type::behind && calls.on_log != nullptr) {
    const std::string message =
        fmt::format("the text is {:.0f} s behind; use a smaller model", event.end - event.start);
    calls.on_log(calls.user, HARKEN_LOG_WARNING, message.c_str());
  }
}

}  // namespace

harken_status harken_live_open(const harken_engine* engine, int32_t rate,
                               const harken_options* options, const harken_callbacks* callbacks,
                               harken_live** live) {
  return produce(live, [&] {
    const LiveOptions settings = options::for_live(read(options), {.input_rate = rate});
    const auto on_event = [calls = read(callbacks)](const LiveEvent& event) {
      deliver(event, calls);
    };
    return new harken_live{{required(engine, "the engine")->engine, settings, on_event}};
  });
}

harken_status harken_live_push(harken_live* live, const float* samples, size_t count) {
  return guarded(
      [&] { required(live, "the stream")->stream.push(array(samples, count, "samples")); });
}

harken_status harken_live_finish(harken_live* live) {
  return guarded([&] { required(live, "the stream")->stream.finish(); });
}

void harken_live_close(harken_live* live) { delete live; }
