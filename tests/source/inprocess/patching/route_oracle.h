// Plans routes in made-up code, and walks through it before and after they are written.
#pragma once

#include <map>
#include <set>
#include <string>

#include "arch/x86_64/inprocess/route_code.h"

namespace sdt::test {

struct MadeUpCode {
  inprocess::MachineCode bytes;
  std::set<std::size_t> markers;    // offsets of the NOPs to trace
  std::set<std::size_t> entries;    // besides the start, and where its own branches and calls lead
  std::set<std::size_t> wide_nops;  // switches
  std::set<std::size_t> instructions;  // offsets of others to trace
  std::uint64_t address = 0;
};

// Any input makes valid code: mostly of what compilers put around markers, but also of raw bytes.
MadeUpCode make_up_code(Bytes input);

struct PlannedCode {
  std::vector<inprocess::Route> routes;
  std::set<std::size_t> reached;  // of the markers and instructions
  // How the patched code first differs in meaning; empty if it does not. From every entry, it must
  // run the same instructions on the same addresses, and each marker's stub in its turn. That also
  // holds with the switches on and, but for the stubs, after the patches have been undone.
  std::string fault;
};

PlannedCode plan_and_check(const MadeUpCode& code);

}  // namespace sdt::test
