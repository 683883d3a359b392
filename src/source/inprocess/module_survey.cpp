#include "source/inprocess/module_survey.h"

#include <elf.h>

namespace sdt::inprocess {
namespace {

bool has_text_relocations(const ElfFile& file) {
  const Segment* dynamic = file.find_segment(PT_DYNAMIC);
  ByteReader reader(dynamic ? file.bytes(dynamic->offset, dynamic->file_size) : Bytes{});
  for (std::uint64_t tag = reader.number(8); tag != DT_NULL; tag = reader.number(8)) {
    const std::uint64_t value = reader.number(8);
    if (tag == DT_TEXTREL || (tag == DT_FLAGS && (value & DF_TEXTREL) != 0)) return true;
  }
  return false;
}

const Segment* segment_of_constants(const ElfFile& file) {
  const Section* section = file.find_section(".rodata");
  const Segment* segment = section ? file.load_segment_at(section->address) : nullptr;
  return segment && (segment->flags & (PF_R | PF_W)) == PF_R ? segment : nullptr;
}

// The loader makes part of the writable segment read-only again.
bool stays_writable(const ElfFile& file, LinkAddr address) {
  const Segment* segment = file.load_segment_at(address);
  const Segment* relro = file.find_segment(PT_GNU_RELRO);
  return segment && (segment->flags & PF_W) != 0 &&
         !(relro && address - relro->start < relro->memory_size);
}

}  // namespace

ModuleSurvey::ModuleSurvey(Planner& planner, const ModulePlan& plan)
    : file_(*plan.module.file),
      plan_(plan),
      code_(PatchableCode::of(plan.module)),
      constants_(segment_of_constants(file_)),
      relocates_text_(has_text_relocations(file_)) {
  std::map<LinkAddr, PatchPoint> points;
  // A marker's wide NOP is reached only from the marker.
  const auto at = [&](LinkAddr address) -> PatchPoint& {
    if (code_->has_wide_nop(address + -1)) address = address + -1;
    return points.try_emplace(address, PatchPoint{address, code_->has_wide_nop(address)})
        .first->second;
  };
  for (const SitePlan& each : plan.sites) at(each.site.address).sites.push_back(&each);
  for (const auto& [address, stop] : seal_waypoints(planner, plan)) at(address).waypoint = stop;
  for (auto& [address, point] : points) {
    point.obstacle = obstacle_to(point);
    points_.push_back(std::move(point));
  }
}

std::string ModuleSurvey::obstacle_to(const PatchPoint& point) const {
  for (const SitePlan* plan : point.sites) {
    const auto& semaphore = plan->site.semaphore;
    if (semaphore && !stays_writable(file_, semaphore->address + 1)) {
      return "its semaphore is not in writable data";
    }
    if (plan->site.in_function.is_go) {
      return "Go's stacks have no room for a stub; the kernel engine can trace it";
    }
    // A call has a stack at both its ends.
    if (plan->site.kind == SiteKind::entry && !plan->site.in_function.is_inlined) continue;
    if (plan->site.kind == SiteKind::exit) continue;
    if (auto problem = code_->stack_problem(plan->site)) return *problem;
  }
  if (!point.has_wide_nop && relocates_text_) {
    return "the loader may rewrite the bytes around it; build the file with -fPIC";
  }
  return {};
}

}  // namespace sdt::inprocess
