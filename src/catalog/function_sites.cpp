#include "catalog/function_sites.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "catalog/function_arguments.h"
#include "catalog/typed_arguments.h"
#include "catalog/waypoints.h"
#include "code/entry.h"
#include "code/exits.h"
#include "code/joins.h"
#include "code/result_use.h"
#include "site/description.h"

namespace sdt {
namespace {

bool makes_calls(const Body& body) {
  const auto& instructions = body.graph().instructions();
  return std::any_of(instructions.begin(), instructions.end(),
                     [](const Instruction& each) { return each.is_call() || each.is_system_call; });
}

// As in InFunction. The callee of a tail call would keep the return address in a place of its own.
std::uint32_t return_address_depth(const Body& body) {
  const Program& program = body.graph().program();
  const auto& all = body.graph().instructions();
  const auto may_leave = [&](const Instruction& each) {
    return each.flow == Flow::indirect_jump ? body.kind_of(each) < JumpKind::unchecked
                                            : each.is_direct_jump() && !body.owns(each.target);
  };
  if (!program.processor().has_link_register() || std::any_of(all.begin(), all.end(), may_leave))
    return 0;
  const auto call = std::find_if(all.begin(), all.end(), std::mem_fn(&Instruction::is_call));
  const auto depth =
      call != all.end() ? program.frames().return_address_depth(call->address) : std::nullopt;
  return depth && *depth <= UINT32_MAX ? *depth : 0;
}

// What tells a function's own calls from those that come in through its middle.
struct SharedExits {
  std::vector<Waypoint> joins;
  std::optional<Waypoint> fresh_call;
  std::optional<LinkAddr> unwatched;  // a way in that they do not cover
};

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
      return refuse("it is an IFUNC, and the functions that its resolver chooses were not found");
    }
    std::optional<Body> analysed;
    try {
      analysed.emplace(program_, function_);
    } catch (const Error& too_large) {
      return refuse(too_large.diagnosis().cause);
    }
    const Body& body = *analysed;
    if (wanted_.entry || wanted_.returns) facts_ = read_call_facts(program_, function_);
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
              .in_function = {.start = function_.start,
                              .body = wanted_.named.body,
                              .is_go = is_go_code(program_, function_)}};
    if (wanted_.named.short_name != site.function)
      site.in_function.short_name = wanted_.named.short_name;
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

  void refuse(std::string problem) {
    refuse(wanted_.returns && !wanted_.entry ? SiteKind::exit : SiteKind::entry,
           std::move(problem));
  }

  // None if a probe on `instruction` is not safe, or could not tell whether it goes its way.
  std::optional<Waypoint> waypoint_at(const Instruction& instruction,
                                      std::int32_t frame_offset) const {
    if (instruction.flow == Flow::indirect_jump) return std::nullopt;
    return make_waypoint(program_, kernel_, instruction, frame_offset);
  }

  // On a path, the entry comes before the first instruction. Go has arguments in more registers.
  [[nodiscard]] EntryChoice entry_choice() const {
    const bool stays = wanted_.all_instructions || !wanted_.instructions.empty() || facts_.is_go;
    return stays ? EntryChoice::earliest : EntryChoice::cheapest;
  }

  void make_entry(const Body& body) {
    const EntryPoint point = find_entry_point(body, kernel_, entry_choice());
    if (point.instruction == nullptr) {
      return refuse(SiteKind::entry, "it does not start with a valid instruction");
    }
    Site site = site_at(SiteKind::entry, point.instruction->address, point.instruction->hazard);
    site.in_function.frame_offset = point.frame_offset;
    site.in_function.return_address_depth = return_address_depth(body);
    site.in_function.is_single_stepped = !point.instruction->is_emulated;
    set_entry_arguments(facts_, wanted_.entry_signature, site);
    place_by_dwarf(program_, facts_, site);
    for (const Instruction* jump : point.loop_backs) {
      if (const auto waypoint = waypoint_at(*jump, 0)) {
        site.in_function.loop_backs.push_back(*waypoint);
      } else {
        site.warnings.push_back(fmt::format("the entry of {} also fires when its jump at {} loops",
                                            site.function, body.place(jump->address)));
      }
    }
    sink_(std::move(site));
  }

  SharedExits watch_joins(const Body& body, const Exits& exits) const {
    constexpr std::size_t kMostJoins = 256;
    const Joins joins = find_joins(body);
    SharedExits shared{.unwatched = joins.other_way};
    if (joins.found.empty()) return shared;
    const bool are_frames_known = std::all_of(
        exits.found.begin(), exits.found.end(),
        [](const Exit& exit) { return exit.frame_offset && fits_waypoint(*exit.frame_offset); });
    for (const Join& join : joins.found) {
      const auto waypoint = waypoint_at(join.instruction, join.frame_offset);
      if (waypoint && are_frames_known && shared.joins.size() < kMostJoins) {
        shared.joins.push_back(*waypoint);
      } else {
        shared.unwatched = join.instruction.address;
      }
    }
    // A call that joined may leave unseen, as by longjmp, and must not hide the next one's return.
    if (!shared.joins.empty() && (exits.doubt || makes_calls(body))) {
      const EntryPoint entry = find_entry_point(body, kernel_, entry_choice());
      if (entry.instruction != nullptr && entry.loop_backs.empty()) {
        shared.fresh_call = waypoint_at(*entry.instruction, entry.frame_offset);
      }
    }
    return shared;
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
    const std::string& body_name = wanted_.named.body;
    const SharedExits shared = exits.found.empty() ? SharedExits{} : watch_joins(body, exits);
    for (const Exit& exit : exits.found) {
      const LinkAddr address = exit.instruction->address;
      Site site = site_at(SiteKind::exit, address, exit.instruction->hazard);
      site.in_function.frame_offset = exit.frame_offset.value_or(0);
      site.in_function.condition = exit.condition;
      site.in_function.is_tail_call = exit.is_tail_call;
      site.in_function.can_await_return = wanted_.return_mode == Returns::after_callees &&
                                          exit.is_tail_call && !facts_.is_go &&
                                          waypoint_at_exit(program_, kernel_, exit);
      site.in_function.is_single_stepped = !exit.instruction->is_emulated;
      site.in_function.joins = shared.joins;
      site.in_function.fresh_call = shared.fresh_call;
      set_exit_arguments(facts_, wanted_.return_signature, site);
      if (shared.unwatched) {
        site.warnings.push_back(fmt::format(
            "it also fires for calls of other code, which comes into the middle of {} from {:#x}; "
            "count calls at the entry",
            site.function, raw(*shared.unwatched)));
      }
      if (exits.doubt) {
        site.warnings.push_back(fmt::format("not every exit of {} may be seen: {}{}", site.function,
                                            body_name.empty() ? "" : "in " + body_name + ", ",
                                            *exits.doubt));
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
        site.in_function.is_single_stepped = !instruction.is_emulated;
        site.name.assign(
            digits,
            std::to_chars(digits, std::end(digits), instruction.address - part.start, 16).ptr);
        if (i > 0) {
          site.function = part_name(wanted_.named.name, i);
          site.in_function.short_name = part_name(wanted_.named.short_name, i);
        }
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
  CallFacts facts_{&program_.processor()};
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
