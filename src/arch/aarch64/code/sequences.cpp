// Instructions that nothing may come between.
//
// By Arm's manual ("Load-Exclusive and Store-Exclusive instruction usage restrictions"), a loop of
// the two is sure to succeed only if no other access to memory and no exception lies between them.
// A breakpoint is one and a stub makes many, so the loop might turn for ever. The three parts of a
// memory copy, and a `movprfx` and what follows it, must also stay together.
#include <set>

#include "arch/aarch64/code/analyses.h"
#include "arch/aarch64/encoding.h"

namespace sdt::aarch64 {
namespace {

constexpr int kLongestSequence = 32;  // the same rules want the two within 128 bytes

bool is_exclusive(Code code, bool is_load) {
  const bool is_casp = code.has(21) && !code.has(31);
  return code.is(0x3f800000, 0x08000000) && !is_casp && code.has(22) == is_load;
}

class SequenceFinder {
 public:
  SequenceFinder(const ElfFile& file, std::set<LinkAddr>& found) : file_(file), found_(found) {}

  // Whether a store can follow. If so, all on the way there is noted.
  bool leads_to_store(LinkAddr address, int steps) {
    const Code code = Code::at(file_.bytes_from(address));
    if (steps > 0 && is_exclusive(code, true)) return false;
    if (!seen_.insert(address).second) return found_.contains(address);
    bool leads = is_exclusive(code, false);
    const auto next = instruction_set().decode(file_.bytes_from(address), address);
    if (!leads && next && !next->is_call() && steps < kLongestSequence) {
      if (next->may_go_on()) leads |= leads_to_store(next->end(), steps + 1);
      if (next->is_direct_jump()) leads |= leads_to_store(next->target, steps + 1);
    }
    if (leads) found_.insert(address);
    return leads;
  }

 private:
  const ElfFile& file_;
  std::set<LinkAddr>& found_;
  std::set<LinkAddr> seen_;
};

}  // namespace

std::vector<LinkAddr> inseparable(const ElfFile& file, LinkAddr start, LinkAddr end) {
  const Segment* segment = file.load_segment_at(start);
  if (segment == nullptr) return {};
  constexpr std::uint64_t kMargin = std::uint64_t{4} * kLongestSequence;
  const LinkAddr first = start + -(std::min(start - segment->start, kMargin) & ~std::uint64_t{3});
  const Bytes bytes = file.bytes_from(first);
  std::set<LinkAddr> found;
  for (std::uint64_t at = 0; at < std::min(end - first + kMargin, bytes.size()); at += 4) {
    const Code code = Code::at(bytes, at);
    if (is_exclusive(code, true)) SequenceFinder(file, found).leads_to_store(first + at, 0);
    if (code.is(0xfb200c00, 0x19000400)) found.insert(first + at);           // cpy and set
    if (code.is(0xfffffc00, 0x0420bc00) || code.is(0xff3ee000, 0x04102000))  // movprfx
      found.insert({first + at, first + (at + 4)});
  }
  return {found.lower_bound(start), found.lower_bound(end)};
}

}  // namespace sdt::aarch64
