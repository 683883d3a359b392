#include "source/inprocess/hit_decoder.h"

#include <algorithm>

namespace sdt::inprocess {

HitDecoder::HitDecoder(Evaluator& evaluator, Helpers helpers)
    : evaluator_(evaluator), helpers_(std::move(helpers)), owners_(SDT_MAX_SLOTS) {}

void HitDecoder::add(const Recipe& recipe) {
  const std::size_t id = raw(recipe.plan().id);
  recipes_.resize(std::max(recipes_.size(), id + 1));
  recipes_[id] = &recipe;
  values_.resize(std::max(values_.size(), recipe.plan().site.args.size()));
  if ((recipe.header().flags & SDT_RECIPE_COUNT) != 0) {
    counted_.resize(std::max(counted_.size(), id + 1));
  }
}

void HitDecoder::collect_counts(const RingMemory& memory) {
  std::vector<std::uint64_t> sums(counted_.size());
  for (std::uint32_t slot = 0, used = memory.slots_in_use(); slot < used; ++slot) {
    for (std::size_t id = 0; id < sums.size(); ++id) {
      sums[id] += load_shared(memory.counters(slot)[id]);
    }
  }
  for (std::size_t id = 0; id < sums.size(); ++id) {
    if (recipes_[id] == nullptr || sums[id] <= counted_[id]) continue;
    evaluator_.add_count(recipes_[id]->plan(), sums[id] - counted_[id]);
    counted_[id] = sums[id];
  }
}

void HitDecoder::on_owner(std::uint32_t queue, const RingOwner& owner) {
  const RingOwner former = std::exchange(owners_[queue], helpers_.translate(owner));
  if (former.tid != 0 && !former.is_nested) evaluator_.forget_thread(former.tid);
}

void HitDecoder::on_gap(std::uint32_t queue) { evaluator_.note_gap(owners_[queue].tid); }

bool HitDecoder::on_hit(const RawHit& hit) {
  const Recipe* recipe = hit.site < recipes_.size() ? recipes_[hit.site] : nullptr;
  if (recipe == nullptr) return false;
  const SitePlan& plan = recipe->plan();
  const std::span values(values_.data(), plan.site.args.size());
  RecordedStack stack;
  if (!recipe->decode(hit.body, values, stack)) return false;
  const RingOwner& owner = owners_[hit.queue];
  if (!hit.has_exact_time) {
    ++untimed_;
    if (plan.binding->role != Role::single) {
      evaluator_.note_gap(owner.tid);
      return true;
    }
  }
  evaluator_.feed({.plan = &plan,
                   .time = hit.time,
                   .pid = owner.pid,
                   .tid = owner.tid,
                   .args = values,
                   .stack = stack.registers.empty() ? nullptr : &helpers_.unwind(stack)});
  return true;
}

}  // namespace sdt::inprocess
