#include "core/planner.h"

#include <algorithm>
#include <unordered_map>

#include "core/operands.h"

namespace harken::kernels {
namespace {

// How many steps a buffer rests after its last use, so that back ends may fuse neighbours.
constexpr size_t resting_steps = 2;

// One scratch buffer's part in the program.
struct Life {
  size_t bytes = 0;
  size_t first = 0;
  size_t last = 0;
  std::vector<Tensor*> reads;
  std::vector<Tensor*> writes;
  bool starts_written = false;
};

// Lives that share one buffer. The first is the largest.
using Tenants = std::vector<const Life*>;

std::vector<Life> find_lives(const Recording& recording, std::vector<Step>& steps) {
  std::vector<Life> lives;
  std::unordered_map<const Buffer*, size_t> places;
  for (size_t step = 0; step < steps.size(); ++step) {
    const auto note = [&](Tensor* tensor, bool written) {
      if (!recording.scratch.contains(tensor->buffer)) return;
      const auto [place, fresh] = places.emplace(tensor->buffer.get(), lives.size());
      if (fresh) {
        lives.push_back(
            {.bytes = tensor->buffer->bytes(), .first = step, .starts_written = written});
      }
      Life& life = lives[place->second];
      life.last = step;
      (written ? life.writes : life.reads).push_back(tensor);
    };
    const Operands found = operands(steps[step].operation);
    for (Tensor* tensor : found.reads) note(tensor, false);
    for (Tensor* tensor : found.writes) note(tensor, true);
  }
  return lives;
}

bool feeds_only_next(const Life& life, Operation& writer) {
  return life.starts_written && life.last == life.first + 1 && life.writes.size() == 1 &&
         life.reads.size() == 1 && life.reads[0]->elements() == life.writes[0]->elements() &&
         operands(writer).writes.size() == 1;
}

// Largest first, each life joins the first buffer that is free for all of it.
std::vector<Tenants> share_buffers(const std::vector<Life>& lives) {
  Tenants by_size;
  for (const Life& life : lives) by_size.push_back(&life);
  std::stable_sort(by_size.begin(), by_size.end(),
                   [](const Life* a, const Life* b) { return a->bytes > b->bytes; });
  std::vector<Tenants> buffers;
  for (const Life* life : by_size) {
    const auto apart = [&](const Life* other) {
      return other->last + resting_steps < life->first || life->last + resting_steps < other->first;
    };
    auto home = std::find_if(buffers.begin(), buffers.end(), [&](const Tenants& tenants) {
      return std::all_of(tenants.begin(), tenants.end(), apart);
    });
    if (home == buffers.end()) home = buffers.emplace(home);
    home->push_back(life);
  }
  return buffers;
}

// Removes and returns the smallest of `spare` that is large enough; null where none is.
std::shared_ptr<Buffer> take_fitting(std::vector<std::shared_ptr<Buffer>>& spare, size_t bytes) {
  auto best = spare.end();
  for (auto at = spare.begin(); at != spare.end(); ++at) {
    if ((*at)->bytes() >= bytes && (best == spare.end() || (*at)->bytes() < (*best)->bytes())) {
      best = at;
    }
  }
  if (best == spare.end()) return nullptr;
  std::shared_ptr<Buffer> buffer = std::move(*best);
  spare.erase(best);
  return buffer;
}

}  // namespace

std::vector<Step> plan(const Recording& recording, Arena& arena,
                       const std::function<std::shared_ptr<Buffer>(size_t)>& allocate) {
  std::vector<Step> steps;
  steps.reserve(recording.operations.size());
  for (const Operation& operation : recording.operations) steps.push_back({.operation = operation});
  const std::vector<Life> lives = find_lives(recording, steps);
  for (const Life& life : lives) {
    Step& writer = steps[life.first];
    if (feeds_only_next(life, writer.operation)) writer.feeds_only_next = true;
  }

  const std::vector<Tenants> shared = share_buffers(lives);
  std::vector<std::shared_ptr<Buffer>> homes;
  homes.reserve(shared.size());
  std::vector<std::shared_ptr<Buffer>> spare = arena.buffers;
  for (const Tenants& tenants : shared) homes.push_back(take_fitting(spare, tenants[0]->bytes));
  spare.clear();

  for (size_t i = 0; i < shared.size(); ++i) {
    if (!homes[i]) {
      // Before the arena grows, it lets go of what no program uses.
      std::erase_if(arena.buffers, [](const auto& buffer) { return buffer.use_count() == 1; });
      homes[i] = arena.buffers.emplace_back(allocate(shared[i][0]->bytes));
    }
    for (const Life* life : shared[i]) {
      for (Tensor* tensor : life->reads) tensor->buffer = homes[i];
      for (Tensor* tensor : life->writes) tensor->buffer = homes[i];
    }
  }
  return steps;
}

std::vector<Step> plan_without_memory(const Recording& recording) {
  Arena arena;
  return plan(recording, arena, [](size_t bytes) { return std::make_shared<Buffer>(bytes); });
}

}  // namespace harken::kernels
