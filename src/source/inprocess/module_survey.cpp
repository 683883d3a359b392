#include "source/inprocess/module_survey.h"

#include <elf.h>

#include "source/inprocess/stack_use.h"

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

ModuleSurvey::ModuleSurvey(const ModulePlan& plan)
    : file_(*plan.module.file),
      code_(file_),
      constants_(segment_of_constants(file_)),
      relocates_text_(has_text_relocations(file_)) {
  for (const SitePlan& each : plan.sites) {
    const LinkAddr address = each.site.address;
    if (points_.empty() || points_.back().address != address) {
      points_.push_back({.address = address, .has_wide_nop = code_.has_wide_nop(address)});
    }
    points_.back().sites.push_back(&each);
  }
  for (PatchPoint& point : points_) point.obstacle = obstacle_to(point);
}

std::string ModuleSurvey::obstacle_to(const PatchPoint& point) const {
  for (const SitePlan* plan : point.sites) {
    const auto& semaphore = plan->site.semaphore;
    if (semaphore && !stays_writable(file_, semaphore->address + 1)) {
      return "its semaphore is not in writable data";
    }
    if (auto problem = stack_problem(code_, plan->site)) return *problem;
  }
  if (!point.has_wide_nop && relocates_text_) {
    return "the loader may rewrite the bytes around its NOP; build the file with -fPIC";
  }
  return {};
}

}  // namespace sdt::inprocess
