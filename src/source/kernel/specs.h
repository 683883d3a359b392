// A site's plan, in the form that the BPF program reads.
#pragma once

#include <cstdint>
#include <vector>

#include "query/plan.h"
#include "query/question.h"
#include "source/kernel/bpf/shared.h"

namespace sdt::kernel {

// The arguments that the kernel reads at a site, by their index in Site::args: those that the
// question uses, then the lengths of their strings. A record has one value for each.
std::vector<std::uint8_t> read_arguments(const SitePlan& plan);

bpf::operand make_operand(const Argument& argument, const Site& site, std::uint8_t word_size);
bpf::spec make_spec(const SitePlan& plan, const Question& question, std::uint8_t word_size);
// The same for every site of the plan's binding.
bpf::test make_test(const SitePlan& plan, std::size_t index);

// Whether the site's matches need what only user space can do: demangling, unwinding, or the
// arithmetic of floating point.
bool needs_evaluator(const SitePlan& plan, const Question& question);

}  // namespace sdt::kernel
