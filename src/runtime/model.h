// The seam between the scheduler, which keeps threads, slots, urgency, cancellation and failure,
// and a model, which does the rest.
#pragma once

#include <functional>
#include <numeric>
#include <span>

#include "harken/kernels/program.h"
#include "runtime/recogniser.h"

namespace harken::runtime {

// A stack whose lowest numbers come off first, so that memory that is not needed is never touched.
inline std::vector<int> free_list(int count) {
  std::vector<int> list(count);
  std::iota(list.rbegin(), list.rend(), 0);
  return list;
}

struct Limits {
  int batch = 1;         // Windows in flight.
  int urgent_slots = 0;  // Further windows, for urgent work alone.

  [[nodiscard]] int slots() const { return batch + urgent_slots; }
};

// One family's weights on one device. `encode` and `step` each have a thread of their own, and may
// run side by side. What either throws fails the device. The const methods run on any thread.
class Model {
 public:
  virtual ~Model() = default;
  [[nodiscard]] virtual Limits limits() const = 0;
  [[nodiscard]] virtual std::vector<int> tokenize(std::string_view /*text*/) const { return {}; }
  // Throws for a request that cannot be decoded.
  [[nodiscard]] virtual std::shared_ptr<Work> begin(Request request) const = 0;

  // How many of the windows that are waiting to pass to `encode` at once.
  [[nodiscard]] virtual int encoder_batch(int waiting) const { return waiting; }
  // Puts each window's samples into its slot.
  virtual void encode(std::span<Work* const> windows) = 0;
  // Advances all encoded windows together, which come urgent ones first and then oldest first. One
  // that is over afterwards is never shown again, so it must have given back whatever it was lent.
  // False if the device had nothing to do.
  virtual bool step(std::span<Work* const> windows) = 0;

  // Shows the programs of its usual loads, for tuning.
  virtual void record(const std::function<void(const kernels::Program&)>& /*show*/) const {}
};

}  // namespace harken::runtime
