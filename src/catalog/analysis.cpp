#include "catalog/analysis.h"

#include <elf.h>

#include <map>
#include <utility>

#include "code/prologue.h"
#include "dwarf/debug_file.h"
#include "elf/variable_addresses.h"

namespace sdt {
namespace {

// A symbol gives a variable that DWARF lacks its address, but no type.
class SymbolSurroundings final : public Surroundings {
 public:
  SymbolSurroundings(Analysis& analysis, std::shared_ptr<const Surroundings> in_dwarf)
      : analysis_(analysis), in_dwarf_(std::move(in_dwarf)) {}

  [[nodiscard]] const std::vector<Variable>& locals() const override {
    return in_dwarf_ ? in_dwarf_->locals() : none_;
  }
  [[nodiscard]] TypeRef type(std::string_view name) const override {
    return in_dwarf_ ? in_dwarf_->type(name) : nullptr;
  }

  [[nodiscard]] std::optional<TypedValue> global(std::string_view name) const override {
    if (auto typed = in_dwarf_ ? in_dwarf_->global(name) : std::nullopt) return typed;
    if (!analysis_.has_readable_code()) return std::nullopt;
    const ElfFile& file = *analysis_.file();
    for (const ElfFile* holder : {&file, analysis_.program().debug_file()}) {
      for (const Symbol* symbol :
           holder != nullptr ? holder->symbols().named(name) : std::vector<const Symbol*>{}) {
        if (symbol->type != STT_OBJECT && symbol->type != STT_TLS) continue;
        return value_in_memory(opaque_type("unknown without DWARF"),
                               symbol->type == STT_TLS
                                   ? thread_local_address(file, raw(symbol->address))
                                   : variable_address(file, symbol->address));
      }
    }
    return std::nullopt;
  }

 private:
  Analysis& analysis_;
  std::shared_ptr<const Surroundings> in_dwarf_;
  std::vector<Variable> none_;
};

// At an entry the frame is not there yet, and at a return no longer.
DebugInfo::Locals locals_at(const Program& program, const Site& site) {
  if (site.kind == SiteKind::entry || site.kind == SiteKind::exit)
    return DebugInfo::Locals::statics;
  const Function* function = site.kind == SiteKind::instruction
                                 ? program.functions().starting_at(site.in_function.start)
                                 : nullptr;
  const bool may_be_in_prologue = function != nullptr && site.address >= function->start &&
                                  site.address < read_prologue(program, *function).end;
  return may_be_in_prologue ? DebugInfo::Locals::listed : DebugInfo::Locals::all;
}

}  // namespace

std::shared_ptr<Analysis> Analysis::of(const Module& module) {
  static std::map<const ElfFile*, std::weak_ptr<Analysis>> shared;
  std::erase_if(shared, [](const auto& each) { return each.second.expired(); });
  std::shared_ptr<Analysis> analysis = shared[module.file.get()].lock();
  if (!analysis) shared[module.file.get()] = analysis = std::make_shared<Analysis>(module.file);
  return analysis;
}

bool Analysis::has_readable_code() const {
  return find_processor(file_->machine()) != nullptr && !file_->is_debug_file() &&
         (file_->type() == ET_EXEC || file_->type() == ET_DYN);
}

const Program& Analysis::program() { return program_ ? *program_ : program_.emplace(*file_); }

bool Analysis::fetch_dwarf() {
  if (std::exchange(has_asked_, true) || !has_readable_code() || !fetch_debug_file(*file_))
    return false;
  program_.reset();
  return true;
}

std::shared_ptr<const Surroundings> Analysis::surroundings(const Site& site) {
  std::shared_ptr<const Surroundings> in_dwarf = site.surroundings;
  if (!in_dwarf && has_readable_code())
    in_dwarf = program().debug_info().surroundings(site.address, locals_at(program(), site));
  return std::make_shared<SymbolSurroundings>(*this, std::move(in_dwarf));
}

}  // namespace sdt
