#include "catalog/source_sites.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "catalog/call_facts.h"
#include "catalog/function_arguments.h"
#include "catalog/typed_arguments.h"
#include "code/body.h"

namespace sdt {
namespace {

// More would crowd out the values that a question names.
constexpr std::size_t kHeaviestShownLocal = 9;

class PointProber {
 public:
  PointProber(const Program& program, KernelAbilities kernel)
      : program_(program), kernel_(kernel) {}

  // Null where the function cannot be analysed.
  const Body* body_at(const SourcePoint& point) {
    const Function* function = program_.functions().starting_at(point.function_start);
    if (function == nullptr) return nullptr;
    if (function != std::exchange(function_, function)) {
      try {
        body_.emplace(program_, *function);
      } catch (const Error&) {
        body_.reset();
      }
    }
    return body_ ? &*body_ : nullptr;
  }

  Site site_at(SiteKind kind, const SourcePoint& point) {
    Site site{.kind = kind,
              .provider = std::string(module_name(program_.file().path())),
              .address = point.address,
              .offset = program_.file().to_file_offset(point.address),
              .has_declared_types = true,
              .in_function = {.start = point.function_start},
              .surroundings = point.surroundings};
    const Body* body = body_at(point);
    const Instruction* instruction = body != nullptr ? body->starting_at(point.address) : nullptr;
    if (instruction == nullptr) {
      site.problem = "it is not in code that control flow was found to reach";
      return site;
    }
    if (const auto problem = probe_problem(instruction->hazard, kernel_)) site.problem = *problem;
    if (point.may_have_copies) {
      site.warnings.emplace_back(
          "it may miss hits: its code seems to be in an unrolled loop, whose copies only GCC "
          "marks; "
          "build with -fno-unroll-loops");
    }
    site.in_function.is_single_stepped = !instruction->is_emulated;
    site.in_function.is_go = is_go_code(program_, *function_);
    return site;
  }

 private:
  const Program& program_;
  KernelAbilities kernel_;
  const Function* function_ = nullptr;
  std::optional<Body> body_;
};

// Otherwise it only goes on with what another of the line's points has begun.
bool is_reached_from_outside(const Body& body, LinkAddr start, const std::set<LinkAddr>& own,
                             const std::set<LinkAddr>& outside) {
  std::set<LinkAddr> seen;
  for (std::vector<LinkAddr> pending = {start}; !pending.empty();) {
    const LinkAddr address = pending.back();
    pending.pop_back();
    const auto before = body.graph().predecessors(address);
    if (before.empty() || address == body.graph().function().start) return true;
    for (const Instruction* each : before) {
      if (outside.contains(each->address)) return true;
      if (!own.contains(each->address) && seen.insert(each->address).second)
        pending.push_back(each->address);
    }
  }
  return false;
}

std::vector<const SourcePoint*> beginnings_of(const LineInstance& instance, PointProber& prober) {
  std::set<LinkAddr> own;
  for (const LineInstance::Row& row : instance.rows) own.insert(row.point.address);
  std::set<LinkAddr> outside(instance.other_lines.begin(), instance.other_lines.end());
  for (const LineInstance::Row& row : instance.rows) {
    if (row.follows_other_line) outside.erase(row.point.address);
  }
  std::vector<const SourcePoint*> points;
  std::set<LinkAddr> taken;
  for (const auto& [point, follows_other_line] : instance.rows) {
    const Body* body = own.size() > 1 ? prober.body_at(point) : nullptr;
    const bool begins = body == nullptr || follows_other_line ||
                        is_reached_from_outside(*body, point.address, own, outside);
    if (begins && taken.insert(point.address).second) points.push_back(&point);
  }
  return points;
}

std::vector<Argument> shown_locals(const Surroundings& surroundings) {
  std::vector<Argument> args;
  for (const Variable& variable : surroundings.locals()) {
    const std::optional<Argument> argument =
        variable.is_declared_later ? std::nullopt : as_argument(variable, false);
    if (!argument || args.size() == kMostFunctionArguments) continue;
    const auto* formula = std::get_if<Formula>(&argument->location);
    const bool is_missing = std::holds_alternative<Unavailable>(argument->location);
    if ((formula == nullptr || (*formula)->weight <= kHeaviestShownLocal) &&
        (variable.is_parameter || !is_missing)) {
      args.push_back(*argument);
    }
  }
  complete_names(args);
  return args;
}

}  // namespace

std::string LineSearch::remedy(const SourcePosition& position) const {
  if (next_line != 0)
    return fmt::format("line {} has no code; the next that has is {}", position.line, next_line);
  if (has_seen_file)
    return fmt::format("{} has no code from line {} on", position.file, position.line);
  return has_seen_dwarf ? fmt::format(
                              "the DWARF that is there has no code of {}; check the name, or build "
                              "that file with -g",
                              position.file)
                        : "a source line needs DWARF; build with -g, install the debug package, or "
                          "set DEBUGINFOD_URLS";
}

bool make_line_sites(const Program& program, KernelAbilities kernel, const Description& description,
                     LineSearch& search, const std::function<void(Site&&)>& sink) {
  const SourcePosition position = description.position.value_or(SourcePosition{});
  const LineCode code = program.debug_info().code_of_line(position.file, position.line);
  search.has_seen_dwarf |= !program.debug_info().is_empty();
  search.has_seen_file |= code.has_file;
  if (code.next_line != 0) search.next_line = code.next_line;
  PointProber prober(program, kernel);
  for (const LineInstance& instance : code.instances) {
    for (const SourcePoint* point : beginnings_of(instance, prober)) {
      Site site = prober.site_at(SiteKind::line, *point);
      site.function = position.file;
      site.name = std::to_string(position.line);
      site.in_function.body = demangle(point->function);
      site.args = shown_locals(*point->surroundings);
      if (description.signature) apply_signature(*description.signature, 8, site);
      sink(std::move(site));
    }
  }
  search.has_matched |= !code.instances.empty();
  return !code.instances.empty();
}

std::vector<Site> make_inlined_sites(const Program& program, KernelAbilities kernel,
                                     const Description& description,
                                     const std::vector<NamedFunction>& functions) {
  std::vector<LinkAddr> known;
  std::map<std::string, std::string> full_names;  // by the short ones
  const bool is_one_name = !has_wildcard(description.function) && !description.function.empty();
  for (const NamedFunction& named : functions) {
    if (is_one_name) known.push_back(named.function->start);
    full_names.emplace(named.short_name, named.name);
  }
  const auto is_wanted = [&](std::string_view name) {
    return names_function(description.function, name);
  };
  PointProber prober(program, kernel);
  std::vector<Site> sites;
  for (const SourcePoint& point : program.debug_info().inlined_calls(is_wanted, known)) {
    Site& site = sites.emplace_back(prober.site_at(SiteKind::entry, point));
    const auto full_name = full_names.find(point.function);
    site.name = "entry";
    site.function = full_name != full_names.end() ? full_name->second : demangle(point.function);
    site.in_function.short_name = short_function_name(point.function);
    site.in_function.is_inlined = true;
    const Function* holder = program.functions().starting_at(point.function_start);
    const bool is_named = holder != nullptr && !holder->names.empty();
    site.in_function.body =
        "inlined in " + (is_named ? demangle(holder->names[0].name)
                                  : fmt::format("sub_{:x}", raw(point.function_start)));
    for (const Variable& variable : point.surroundings->locals()) {
      if (!variable.is_parameter || site.args.size() == kMostFunctionArguments) continue;
      site.args.push_back(
          as_argument(variable, true)
              .value_or(Argument{.name = variable.name,
                                 .location = Unavailable{"it is a structure; name its members"},
                                 .source = std::make_shared<TypedValue>(variable.value)}));
    }
    complete_names(site.args);
    bound_by_lengths(site.args);
    if (description.signature) apply_signature(*description.signature, 8, site);
  }
  return sites;
}

}  // namespace sdt
