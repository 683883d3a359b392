#include "catalog/function_probes.h"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/messages.h"
#include "base/text.h"
#include "catalog/analysis.h"
#include "catalog/source_sites.h"
#include "dwarf/debuginfod.h"

namespace sdt {
namespace {

constexpr std::size_t kModulesShown = 100;

std::optional<Diagnosis> unsupported_file(const ElfFile& file) {
  if (find_processor(file.machine()) == nullptr) {
    return Diagnosis{
        .subject = file.path(),
        .cause = fmt::format("function probes need an x86-64 or AArch64 file, and this one is {}",
                             machine_name(file.machine())),
        .remedy = "its markers can still be listed"};
  }
  if ((file.type() != ET_EXEC && file.type() != ET_DYN) || file.is_debug_file()) {
    return Diagnosis{.subject = file.path(),
                     .cause = "it holds no linked code, so it has no function probes",
                     .remedy = "name the program or shared library itself"};
  }
  return std::nullopt;
}

std::string first_few(std::vector<std::string> names, std::size_t most = 12) {
  if (names.size() <= most) return join(names, ", ");
  const std::size_t rest = names.size() - most;
  names.resize(most);
  return fmt::format("{} and {} more", join(names, ", "), rest);
}

// Gathers what several descriptions want of each function, so that no site is made twice.
class ProbeChooser {
 public:
  ProbeChooser(const Program& program, Returns returns, KernelAbilities kernel)
      : program_(program), returns_(returns), kernel_(kernel) {}

  // False if no function has the name. Throws an Error if one has, but not the probe.
  bool add(const Description& description) {
    const bool is_of_calls = !description.offset && !description.all_instructions;
    auto functions =
        find_functions(program_, description.function, description.takes_copies && is_of_calls);
    const std::size_t inlined_before = inlined_.size();
    if (description.takes_inlined && description.entry && is_of_calls)
      add_inlined(description, functions);
    std::size_t part = 0;
    if (functions.empty() && description.function.ends_with(".cold") &&
        (description.offset || description.all_instructions)) {
      const std::string_view name = description.function;
      functions = find_functions(program_, name.substr(0, name.rfind('.')));
      std::erase_if(functions, [&](const NamedFunction& named) {
        return Body(program_, *named.function).parts().size() < 2;
      });
      part = 1;
    }
    if (description.offset && !functions.empty()) {
      const LinkAddr address = instruction_at(description, functions, part);
      wanted_in(functions.front()).instructions.insert(address);
      return true;
    }
    for (const NamedFunction& named : functions) {
      if (part == 0) {
        add_kinds(description, wanted_in(named));
      } else {
        add_cold_part(wanted_in(named));
      }
    }
    return !functions.empty() || inlined_.size() > inlined_before;
  }

  void make_sites(const std::function<void(Site&&)>& sink) {
    for (const auto& [key, wanted] : wanted_) make_function_sites(program_, kernel_, wanted, sink);
    for (Site& site : inlined_) sink(std::move(site));
  }

 private:
  void add_inlined(const Description& description, const std::vector<NamedFunction>& functions) {
    std::set<std::pair<LinkAddr, std::string>> earlier;
    for (const Site& site : inlined_) earlier.emplace(site.address, site.function);
    for (Site& site : make_inlined_sites(program_, kernel_, description, functions)) {
      if (!earlier.contains({site.address, site.function})) inlined_.push_back(std::move(site));
    }
  }

  WantedProbes& wanted_in(const NamedFunction& named) {
    WantedProbes& wanted = wanted_[{named.function, named.name}];
    if (wanted.named.function == nullptr) wanted = {.named = named, .return_mode = returns_};
    return wanted;
  }

  static void add_kinds(const Description& description, WantedProbes& wanted) {
    wanted.entry |= description.entry;
    wanted.returns |= description.returns;
    wanted.all_instructions |= description.all_instructions;
    wanted.insists_on_returns |= description.returns && !description.entry &&
                                 !description.function.empty() &&
                                 !has_wildcard(description.function);
    if (description.signature) {
      (description.entry ? wanted.entry_signature : wanted.return_signature) =
          &*description.signature;
    }
  }

  void add_cold_part(WantedProbes& wanted) const {
    const Body body(program_, *wanted.named.function);
    for (const Instruction& instruction : body.instructions(*body.parts()[1])) {
      wanted.instructions.insert(instruction.address);
    }
  }

  [[noreturn]] void refuse(std::string cause, std::string remedy) const {
    throw Error({program_.file().path(), std::move(cause), std::move(remedy)});
  }

  void require_one_body(const Description& description,
                        const std::vector<NamedFunction>& functions) const {
    if (functions.front().is_unresolved) {
      refuse(fmt::format("{} is an IFUNC, so it has no instructions of its own", functions[0].name),
             "name the function that it chooses");
    }
    if (functions.size() == 1) return;
    std::vector<std::string> candidates;
    candidates.reserve(functions.size());
    for (const NamedFunction& named : functions) {
      candidates.push_back(named.body.empty() ? named.name : named.body);
    }
    refuse(fmt::format("an offset needs one function body, and '{}' has {}", description.text,
                       functions.size()),
           "name one of " + first_few(std::move(candidates)));
  }

  LinkAddr instruction_at(const Description& description,
                          const std::vector<NamedFunction>& functions,
                          std::size_t part_index) const {
    require_one_body(description, functions);
    const std::uint64_t offset = description.offset.value_or(0);
    const Body body(program_, *functions.front().function);
    const Function& part = *body.parts()[part_index];
    const auto all = body.instructions(part);
    const auto offset_of = [&](const Instruction& i) { return i.address - part.start; };
    const auto after = std::partition_point(all.begin(), all.end(),
                                            [&](const auto& i) { return offset_of(i) < offset; });
    if (after != all.end() && offset_of(*after) == offset) return after->address;

    const std::string name = part_name(functions.front().name, part_index);
    const char* where = "is not in code that control flow was found to reach";
    if (offset >= part.size) {
      where = "is past the end of the function";
    } else if (after != all.begin() && part.start + offset < after[-1].end()) {
      where = "is inside an instruction, which a probe would corrupt";
    }
    std::vector<std::string> nearest;
    const auto last = after == all.end() ? after : after + 1;
    for (auto i = last - std::min<std::ptrdiff_t>(last - all.begin(), 2); i != last; ++i) {
      nearest.push_back(
          fmt::format("{}:{}:{:x}", module_name(program_.file().path()), name, offset_of(*i)));
    }
    refuse(
        fmt::format("offset {:#x} of {} {}", offset, name, where),
        nearest.empty() ? "" : "the nearest instruction boundaries are " + join(nearest, " and "));
  }

  const Program& program_;
  Returns returns_;
  KernelAbilities kernel_;
  std::map<std::pair<const Function*, std::string>, WantedProbes> wanted_;
  std::vector<Site> inlined_;
};

void collect_near_names(const Program& program, const FunctionQuery& query) {
  const std::string& wanted = query.description->function;
  std::vector<std::string>& found = query.search->near_names;
  if (std::string_view digits = wanted; consume(digits, "sub_") || consume(digits, "0x")) {
    const auto address = parse_unsigned(digits, 16);
    const Function* around = address ? program.functions().containing(LinkAddr{*address}) : nullptr;
    if (around != nullptr && !program.is_cold_part(*around)) found.push_back(address_name(*around));
  }
  const std::vector<std::string> names = plain_function_names(program);
  // The compiler may have kept only a specialised copy, and the user may have left out the scope.
  for (const std::string& name : names) {
    if (name.starts_with(wanted + ".") || name.ends_with("::" + wanted)) found.push_back(name);
  }
  for (std::string& name : near_names(wanted.substr(0, wanted.find('(')), names)) {
    if (std::find(found.begin(), found.end(), name) == found.end())
      found.push_back(std::move(name));
  }
}

void warn_of_unused_signature(const Description& description) {
  if (!description.signature || description.entry || description.returns) return;
  warn(description.text + ": an instruction probe has no arguments, so its signature is not used");
}

bool names_its_module(const Description& description) {
  return !description.module.empty() && !has_wildcard(description.module);
}

// Only the program, and the libraries that are named, are searched for what no symbol has.
bool is_worth_a_download(Analysis& analysis, const Module& module, const FunctionQuery& query) {
  const Description& description = *query.description;
  if (!has_debug_servers() || description.is_optional) return false;
  if (!find_functions(analysis.program(), description.function).empty())
    return description.needs_dwarf;
  return !query.search->has_matched && (names_its_module(description) || module.is_executable);
}

}  // namespace

void FunctionSearch::pass_over(const Module& module) {
  constexpr std::size_t kMostKept = 65536;
  if (has_seen_module || modules.size() >= kMostKept) return;
  std::string name(module_name(module.file->path()));
  if (std::find(modules.begin(), modules.end(), name) == modules.end()) {
    modules.push_back(std::move(name));
  }
}

Error FunctionSearch::failure(const Description& description, const std::string& target) const {
  if (refusal) return Error(*refusal);
  std::string remedy =
      "a function that is inlined everywhere has only entries, which need DWARF; one whose symbol "
      "was stripped needs a debug file, or goes by its address, as sub_4a10";
  if (!has_seen_module) {
    remedy = fmt::format("it has no module '{}', only {}", description.module,
                         first_few(modules, kModulesShown));
    if (const auto near = sdt::near_names(description.module, modules); !near.empty()) {
      remedy += fmt::format("; did you mean {}?", join(near, ", "));
    }
  } else if (!near_names.empty()) {
    remedy = fmt::format("did you mean {}?", first_few(near_names));
  }
  return Error({target, fmt::format("nothing matches '{}'", description.text), remedy});
}

void select_function_probes(const Module& module, std::span<const FunctionQuery> queries,
                            Returns returns, KernelAbilities kernel,
                            const std::function<void(Site&&)>& sink) {
  if (queries.empty()) return;
  for (const FunctionQuery& query : queries) query.search->has_seen_module = true;
  if (const auto refusal = unsupported_file(*module.file)) {
    for (const FunctionQuery& query : queries) query.search->refusal = refusal;
    return;
  }
  const auto analysis = Analysis::of(module);
  for (const FunctionQuery& query : queries) {
    if (is_worth_a_download(*analysis, module, query)) analysis->fetch_dwarf();
  }
  const Program& program = analysis->program();
  ProbeChooser chooser(program, returns, kernel);
  for (const FunctionQuery& query : queries) {
    FunctionSearch& search = *query.search;
    try {
      if (chooser.add(*query.description)) {
        if (search.refusal) warn(Error(*std::exchange(search.refusal, std::nullopt)).what());
        if (!search.has_matched) warn_of_unused_signature(*query.description);
        search.has_matched = true;
      } else if (!search.has_matched && !query.description->is_optional &&
                 !query.description->position) {
        collect_near_names(program, query);
      }
    } catch (const Error& error) {
      if (search.has_matched) {
        warn(error.what());
      } else if (names_its_module(*query.description)) {
        throw;
      } else {
        if (search.refusal) warn(Error(*search.refusal).what());
        search.refusal = error.diagnosis();
      }
    }
  }
  chooser.make_sites(sink);
}

}  // namespace sdt
