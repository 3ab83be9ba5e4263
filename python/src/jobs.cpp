#include "jobs.h"

#include <nanobind/stl/optional.h>

#include <chrono>
#include <stdexcept>

namespace harken::python {

void Mailbox::post(int sender, Message message) const {
  const std::lock_guard lock(state_->mutex);
  state_->messages.emplace_back(sender, std::move(message));
  state_->arrived.notify_one();
}

nb::list Mailbox::collect(double seconds) const {
  std::vector<std::pair<int, Message>> messages;
  without_gil([&] {
    std::unique_lock lock(state_->mutex);
    state_->arrived.wait_for(lock, std::chrono::duration<double>(seconds),
                             [&] { return !state_->messages.empty(); });
    messages.swap(state_->messages);
  });
  nb::list list;
  for (const auto& [sender, message] : messages) {
    list.append(nb::make_tuple(sender, message.kind, to_text(message.text), message.first,
                               message.second, to_text(message.language)));
  }
  return list;
}

Job::~Job() {
  cancel();
  if (thread_.joinable()) thread_.join();
}

void Job::start(std::function<Result()> work) {
  if (work_) throw std::logic_error("a job runs only once");
  work_ = std::move(work);
  thread_ = std::thread([this] {
    try {
      result_ = work_();
    } catch (...) {
      failure_ = std::current_exception();
    }
    post({.kind = "done"});
  });
}

void Job::join() {
  without_gil([this] {
    const std::lock_guard lock(joining_);
    if (thread_.joinable()) thread_.join();
  });
}

nb::object Job::result() {
  join();
  if (failure_) std::rethrow_exception(failure_);
  return result_();
}

void bind_jobs(nb::module_& module) {
  nb::class_<Mailbox>(module, "Mailbox").def(nb::init<>()).def("collect", &Mailbox::collect);
  nb::class_<Job>(module, "Job", nb::is_weak_referenceable())
      .def(nb::init<Mailbox, int>())
      .def("cancel", &Job::cancel)
      .def("join", &Job::join)
      .def("result", &Job::result);
}

}  // namespace harken::python
