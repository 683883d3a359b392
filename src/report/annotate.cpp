#include "report/annotate.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>

#include "base/files.h"
#include "base/text.h"
#include "catalog/function_sites.h"
#include "report/json_document.h"

namespace sdt {
namespace {

struct CountedFunction {
  const Site* first_site = nullptr;
  std::map<LinkAddr, std::uint64_t> counts;  // of the instructions that were probed
  bool has_run = false;
};

struct AnnotatedInstruction {
  std::string probe;
  LinkAddr address{};
  std::uint64_t offset = 0;
  std::string text;
  std::optional<std::uint64_t> count;
  std::optional<std::string_view> problem;
  std::optional<SourceLine> source;
};

std::map<LinkAddr, CountedFunction> counted_functions(const ModulePlan& module,
                                                      const SiteTable& sites, QuestionId question,
                                                      const std::vector<std::uint64_t>& counts) {
  std::map<LinkAddr, CountedFunction> functions;
  for (const SitePlan& plan : module.sites) {
    if (plan.site.kind != SiteKind::instruction || plan.question != question ||
        sites.is_skipped(plan.id)) {
      continue;
    }
    CountedFunction& function = functions[plan.site.in_function.start];
    if (function.first_site == nullptr) function.first_site = &plan.site;
    // Not a sum: a function that was selected by two of its names has each site twice.
    function.counts[plan.site.address] = counts[raw(plan.id)];
    function.has_run |= counts[raw(plan.id)] != 0;
  }
  std::erase_if(functions, [](const auto& each) { return !each.second.has_run; });
  return functions;
}

// The disassembly, with a name for where a branch leads.
std::string instruction_text(const Body& body, const Instruction& instruction) {
  const Program& program = body.graph().program();
  std::string text = program.instructions().disassemble(
      program.file().bytes_from(instruction.address), instruction.address);
  if (instruction.flow == Flow::next) return text;
  if (const std::string_view name = program.imported_name(instruction); !name.empty()) {
    return fmt::format("{} <{}>", text, demangle(name));
  }
  if (instruction.flow != Flow::call && !instruction.is_direct_jump()) return text;
  if (instruction.flow != Flow::call && body.graph().function().contains(instruction.target)) {
    return fmt::format("{} <{}>", text, body.place(instruction.target));
  }
  const Function* callee = program.functions().starting_at(instruction.target);
  if (callee == nullptr || callee->names.empty()) return text;
  return fmt::format("{} <{}>", text, demangle(callee->names.front().name));
}

std::vector<AnnotatedInstruction> annotate_function(const Program& program,
                                                    const Function& function,
                                                    const CountedFunction& counted) {
  const Site& site = *counted.first_site;
  const std::string name = function.contains(site.address)
                               ? site.function
                               : site.function.substr(0, site.function.rfind(".cold"));
  const KernelAbilities kernel = KernelAbilities::running();
  const Body body(program, function);
  std::vector<AnnotatedInstruction> lines;
  for (std::size_t i = 0; i < body.parts().size(); ++i) {
    for (const Instruction& instruction : body.instructions(*body.parts()[i])) {
      const std::uint64_t offset = instruction.address - body.parts()[i]->start;
      const auto count = counted.counts.find(instruction.address);
      lines.push_back(
          {.probe = fmt::format("{}:{}:{:x}", site.provider, part_name(name, i), offset),
           .address = instruction.address,
           .offset = offset,
           .text = instruction_text(body, instruction),
           .count = count != counted.counts.end() ? std::optional(count->second) : std::nullopt,
           .problem = probe_problem(instruction.hazard, kernel),
           .source = program.debug_info().line(instruction.address)});
    }
  }
  return lines;
}

// The text of source lines, from files that are still there and no newer than the program.
class SourceFiles {
 public:
  explicit SourceFiles(const ElfFile& program) {
    if (struct stat status{}; fstat(program.fd(), &status) == 0) built_ = status.st_mtime;
  }

  std::string_view text_of(const SourceLine& line) {
    const auto [found, is_new] = files_.try_emplace(line.path);
    File& file = found->second;
    // Opened as a mere place first, so that what is checked is what is read.
    const UniqueFd place(is_new ? ::open(line.path.c_str(), O_PATH | O_CLOEXEC) : -1);
    if (place && is_usable(place.get())) {
      file.content = try_read_file(fd_path(place.get())).value_or("");
      file.lines = split(file.content, '\n');
    }
    const auto index = static_cast<std::size_t>(line.number) - 1;
    return index < file.lines.size() ? trim(file.lines[index]) : "";
  }

 private:
  struct File {
    std::string content;
    std::vector<std::string_view> lines;
  };

  // The path comes from the traced file and we may be root: show only what anyone may read.
  [[nodiscard]] bool is_usable(int fd) const {
    constexpr off_t kLargest = 16 << 20;
    struct stat status {};
    return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 &&
           status.st_size <= kLargest && (status.st_mode & S_IROTH) != 0 &&
           status.st_mtime <= built_;
  }

  time_t built_ = 0;
  std::map<std::string, File> files_;
};

void write_annotated_text(Output& output, const std::vector<AnnotatedInstruction>& lines,
                          const std::string& body, SourceFiles& sources) {
  std::optional<SourceLine> shown;
  for (const AnnotatedInstruction& line : lines) {
    if (line.offset == 0) {
      output.write(fmt::format("{}{}\n{:>10}  {:>6}  {:>8}  INSTRUCTION\n",
                               printable(line.probe.substr(0, line.probe.size() - 1)),
                               body.empty() ? "" : " (" + printable(body) + ")", "COUNT", "OFFSET",
                               "ADDRESS"));
    }
    if (line.source && line.source != shown) {
      const std::string_view text = sources.text_of(*line.source);
      output.write(fmt::format("{:30}; {}:{}{}{}\n", "", printable(base_name(line.source->path)),
                               line.source->number, text.empty() ? "" : "  ", printable(text)));
    }
    shown = line.source;
    output.write(fmt::format("{:>10}  {:>6x}  {:>8x}  {}{}{}\n",
                             line.count ? std::to_string(*line.count) : "-", line.offset,
                             raw(line.address), printable(line.text),
                             line.problem ? "  ; not probed: " : "", line.problem.value_or("")));
  }
  output.write("\n");
}

void write_annotated_json(Output& output, unsigned number,
                          const std::vector<AnnotatedInstruction>& lines, const std::string& body) {
  for (const AnnotatedInstruction& line : lines) {
    Json object = {{"type", "instruction"}};
    if (number != 0) object["question"] = number;
    object["probe"] = line.probe;
    if (!body.empty()) object["body"] = body;
    object["address"] = fmt::format("{:#x}", raw(line.address));
    object["text"] = line.text;
    object["count"] = line.count ? Json(*line.count) : Json();
    if (line.problem) object["problem"] = *line.problem;
    if (line.source) object.update({{"file", line.source->path}, {"line", line.source->number}});
    output.write(json_line(object));
  }
}

}  // namespace

void write_annotations(Output& output, AnnotationFormat format, unsigned number,
                       const Planner& planner, std::span<const Row> rows) {
  std::vector<std::uint64_t> counts(planner.sites().size());
  const QuestionId question = planner.sites()[rows.front().site].question;
  for (const Row& row : rows) counts[raw(row.site)] += row.count;
  for (const ModulePlan& module : planner.modules()) {
    const auto functions = counted_functions(module, planner.sites(), question, counts);
    if (functions.empty()) continue;
    const Program program(*module.module.file);
    SourceFiles sources(program.file());
    for (const auto& [start, counted] : functions) {
      const Function* function = program.functions().starting_at(start);
      if (function == nullptr) continue;
      const auto lines = annotate_function(program, *function, counted);
      const std::string& body = counted.first_site->in_function.body;
      format == AnnotationFormat::json ? write_annotated_json(output, number, lines, body)
                                       : write_annotated_text(output, lines, body, sources);
    }
  }
}

}  // namespace sdt
