// Long work runs in background jobs, which never touch Python. Python only waits for a bell that
// they ring, briefly and without the GIL, so Ctrl-C and other threads are never held up.
#pragma once

#include <memory>
#include <optional>

#include "base/bell.h"
#include "bindings.h"
#include "harken/background_job.h"

namespace harken::python {

// Copies are one bell.
struct SharedBell {
  void wait(double seconds) const;

  std::shared_ptr<base::Bell> bell = std::make_shared<base::Bell>();
};

// A BackgroundJob whose result is a Python object.
class Call {
 public:
  // Makes the object for what the work found. It is called with the GIL.
  using Result = std::function<nb::object()>;

  explicit Call(SharedBell bell) : bell_(std::move(bell)) {}

  // `work` may hold Python objects, to keep its input alive: it is destroyed with the GIL.
  void start(std::function<Result(const JobObserver&)> work);
  // The events so far, as a kind, a text and two numbers each. The last of all is "done".
  nb::list take();
  void cancel();
  void join();
  // Throws what the work threw.
  nb::object result();

 private:
  SharedBell bell_;
  Result result_;
  std::optional<BackgroundJob> job_;
};

}  // namespace harken::python
