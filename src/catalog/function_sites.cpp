#include "catalog/function_sites.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "catalog/function_arguments.h"
#include "code/entry.h"
#include "code/exits.h"
#include "code/result_use.h"
#include "site/description.h"

namespace sdt {
namespace {

Linkage linkage_of(const Function& function) {
  if (function.names.empty()) return Linkage::local;
  const FunctionName& name = function.names.front();
  for (const std::string_view mark : {".isra.", ".constprop.", ".part.", ".specialized."}) {
    if (name.name.find(mark) != std::string_view::npos) return Linkage::clone;
  }
  return name.is_local ? Linkage::local : Linkage::exported;
}

// Go's own code has no entry in .eh_frame, unlike the C that is linked with it.
bool is_go_code(const Program& program, const Function& function) {
  return program.functions().unwind_entries(function).empty() &&
         program.file().find_section(".go.buildinfo") != nullptr;
}

class SiteMaker {
 public:
  SiteMaker(const Program& program, KernelAbilities kernel, const WantedProbes& wanted,
            const std::function<void(Site&&)>& sink)
      : program_(program),
        kernel_(kernel),
        wanted_(wanted),
        function_(*wanted.named.function),
        module_(module_name(program.file().path())),
        sink_(sink) {}

  void run() {
    if (wanted_.named.is_unresolved) {
      return refuse(wanted_.returns && !wanted_.entry ? SiteKind::exit : SiteKind::entry,
                    "it is an IFUNC, and the functions that its resolver chooses were not found");
    }
    const Body body(program_, function_);
    if (wanted_.entry || wanted_.returns) {
      facts_ = {program_.debug_info().prototype(function_.start), linkage_of(function_),
                is_go_code(program_, function_)};
    }
    if (wanted_.entry) make_entry(body);
    if (wanted_.returns) make_exits(body);
    if (wanted_.all_instructions || !wanted_.instructions.empty()) make_instructions(body);
  }

 private:
  Site site_at(SiteKind kind, LinkAddr address, Hazard hazard) {
    Site site{.kind = kind,
              .provider = module_,
              .function = wanted_.named.name,
              .address = address,
              .offset = program_.file().to_file_offset(address),
              .in_function = {.start = function_.start, .body = wanted_.named.body}};
    if (kind != SiteKind::instruction) site.name = kind == SiteKind::entry ? "entry" : "return";
    if (const auto problem = probe_problem(hazard, kernel_)) site.problem = *problem;
    if (is_first_) site.warnings = wanted_.named.warnings;
    is_first_ = false;
    return site;
  }

  void refuse(SiteKind kind, std::string problem) {
    Site site = site_at(kind, function_.start, Hazard::none);
    site.problem = std::move(problem);
    sink_(std::move(site));
  }

  void make_entry(const Body& body) {
    // On a path, the entry comes before the first instruction. Go has arguments in more registers.
    const bool stays = wanted_.all_instructions || !wanted_.instructions.empty() || facts_.is_go;
    const EntryPoint point =
        find_entry_point(body, kernel_, stays ? EntryChoice::earliest : EntryChoice::cheapest);
    if (point.instruction == nullptr) {
      return refuse(SiteKind::entry, "it does not start with a valid instruction");
    }
    Site site = site_at(SiteKind::entry, point.instruction->address, point.instruction->hazard);
    facts_.is_entry_moved = site.address != function_.start;
    site.args = entry_arguments(facts_, wanted_.entry_signature, point.frame_offset);
    site.has_declared_types = facts_.prototype || wanted_.entry_signature != nullptr;
    site.in_function.frame_offset = point.frame_offset;
    for (const Instruction* jump : point.loop_backs) {
      const auto offset = program_.file().to_file_offset(jump->address);
      const bool is_decided = jump->flow == Flow::jump || jump->condition != Condition::always;
      if (offset && is_decided && !probe_problem(jump->hazard, kernel_)) {
        site.in_function.loop_backs.push_back({*offset, jump->condition});
      } else {
        site.warnings.push_back(fmt::format("the entry of {} also fires when its jump at {} loops",
                                            site.function, body.place(jump->address)));
      }
    }
    sink_(std::move(site));
  }

  void make_exits(const Body& body) {
    Exits exits = find_exits(body);
    for (const Exit& exit : exits.found) {
      if (!exits.doubt && probe_problem(exit.instruction->hazard, kernel_)) {
        exits.doubt =
            fmt::format("the one at {} cannot be probed", body.place(exit.instruction->address));
      }
    }
    if (exits.found.empty() && exits.doubt) {
      return refuse(SiteKind::exit, "its exits could not be found: " + *exits.doubt);
    }
    if (exits.found.empty() && wanted_.insists_on_returns) {
      return refuse(SiteKind::exit, "it never returns: it has no ret and no tail call");
    }
    facts_.may_lack_result = facts_.prototype && facts_.prototype->result &&
                             facts_.prototype->is_optimised_by_llvm &&
                             !is_result_used(program_, function_);
    for (const Exit& exit : exits.found) {
      const LinkAddr address = exit.instruction->address;
      Site site = site_at(SiteKind::exit, address, exit.instruction->hazard);
      site.args =
          exit_arguments(facts_, wanted_.return_signature,
                         static_cast<std::int64_t>(address - function_.start), exit.is_tail_call);
      site.has_declared_types = facts_.prototype || wanted_.return_signature != nullptr;
      site.in_function.condition = exit.condition;
      if (exits.doubt) {
        site.warnings.push_back(
            fmt::format("not every exit of {} may be seen: {}", site.function, *exits.doubt));
      }
      sink_(std::move(site));
    }
  }

  void make_instructions(const Body& body) {
    auto doubt = wanted_.all_instructions ? body.doubt() : std::nullopt;
    for (std::size_t i = 0; i < body.parts().size(); ++i) {
      const Function& part = *body.parts()[i];
      for (const Instruction& instruction : body.instructions(part)) {
        if (!wanted_.all_instructions && !wanted_.instructions.contains(instruction.address))
          continue;
        Site site = site_at(SiteKind::instruction, instruction.address, instruction.hazard);
        char digits[16];
        site.name.assign(
            digits,
            std::to_chars(digits, std::end(digits), instruction.address - part.start, 16).ptr);
        if (i > 0) site.function = part_name(wanted_.named.name, i);
        if (doubt) {
          site.warnings.push_back(
              fmt::format("not every instruction of {} may be seen: {}", site.function, *doubt));
          doubt.reset();
        }
        sink_(std::move(site));
      }
    }
  }

  const Program& program_;
  KernelAbilities kernel_;
  const WantedProbes& wanted_;
  const Function& function_;
  std::string module_;
  const std::function<void(Site&&)>& sink_;
  CallFacts facts_;
  bool is_first_ = true;
};

}  // namespace

std::string part_name(const std::string& function, std::size_t index) {
  if (index == 0) return function;
  return index == 1 ? function + ".cold" : fmt::format("{}.cold.{}", function, index);
}

void make_function_sites(const Program& program, KernelAbilities kernel, const WantedProbes& wanted,
                         const std::function<void(Site&&)>& sink) {
  SiteMaker(program, kernel, wanted, sink).run();
}

}  // namespace sdt
