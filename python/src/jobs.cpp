#include "jobs.h"

#include <nanobind/stl/optional.h>

#include <cmath>

#include "harken/output.h"

namespace harken::python {
namespace {

nb::tuple message(const char* kind, std::string_view text = {}, double first = 0,
                  std::optional<double> second = {}) {
  return nb::make_tuple(kind, to_text(text), first, second);
}

struct ToMessage {
  nb::tuple operator()(const Segment& segment) { return message("segment", segment_json(segment)); }
  nb::tuple operator()(const Warning& warning) { return message("warning", warning.text); }
  nb::tuple operator()(const Progress& progress) {
    return message("progress", {}, progress.position, progress.duration);
  }
  nb::tuple operator()(const Download& download) {
    return message("download", download.file, static_cast<double>(download.done),
                   static_cast<double>(download.total));
  }
};

}  // namespace

void SharedBell::wait(double seconds) const {
  without_gil([&] { bell->wait(std::chrono::milliseconds(std::lround(seconds * 1000))); });
}

void Call::start(std::function<Result(const JobObserver&)> work) {
  job_.emplace(
      [this, work = std::move(work)](const JobObserver& observer) {
        result_ = work(observer);
        return Transcript();
      },
      [this] { bell_.bell->ring(); });
}

nb::list Call::take() {
  const JobUpdate update = job_.value().wait({});
  nb::list messages;
  for (const JobEvent& event : update.events) messages.append(std::visit(ToMessage(), event));
  if (update.ended) messages.append(message("done"));
  return messages;
}

void Call::cancel() {
  if (job_) job_->cancel();
}

void Call::join() {
  if (job_) without_gil([this] { job_->join(); });
}

nb::object Call::result() {
  join();
  job_.value().result();
  return result_();
}

void bind_jobs(nb::module_& module) {
  nb::class_<SharedBell>(module, "Bell").def(nb::init<>()).def("wait", &SharedBell::wait);
  nb::class_<Call>(module, "Call", nb::is_weak_referenceable())
      .def(nb::init<SharedBell>())
      .def("take", &Call::take)
      .def("cancel", &Call::cancel)
      .def("join", &Call::join)
      .def("result", &Call::result);
}

}  // namespace harken::python
