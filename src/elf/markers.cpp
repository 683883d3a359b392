#include "elf/markers.h"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "arch/operands.h"
#include "arch/x86_64/wide_nop.h"
#include "base/text.h"
#include "elf/argument_notes.h"
#include "elf/budget.h"
#include "elf/notes.h"
#include "elf/operand_symbols.h"
#include "elf/semaphore_layout.h"
#include "elf/symbols.h"
#include "site/folding.h"

namespace sdt {
namespace {

constexpr std::uint32_t kStapNoteVersion = 3;

// A note as it was written: its addresses are those of link time.
struct StapNote {
  LinkAddr site{};
  LinkAddr base{};
  LinkAddr semaphore{};
  std::string_view provider;
  std::string_view name;
  std::string_view operands;
};

std::optional<StapNote> parse_stap_note(const Note& note, Machine machine) {
  ByteReader reader(note.description, machine.big_endian);
  StapNote parsed{.site = LinkAddr{reader.number(machine.word_size)},
                  .base = LinkAddr{reader.number(machine.word_size)},
                  .semaphore = LinkAddr{reader.number(machine.word_size)},
                  .provider = reader.c_string(),
                  .name = reader.c_string()};
  if (!reader.at_end()) parsed.operands = reader.c_string();
  if (!reader.ok() || note.type != kStapNoteVersion) return std::nullopt;
  return parsed;
}

std::vector<StapNote> read_stap_notes(const ElfFile& file, std::vector<std::string>& warnings) {
  const Notes all = read_notes(file, ".note.stapsdt");
  std::vector<StapNote> notes;
  notes.reserve(all.notes.size());
  std::size_t malformed = 0;
  for (const Note& note : all.notes) {
    if (note.owner != "stapsdt") continue;
    const auto parsed = parse_stap_note(note, file.machine());
    if (parsed) notes.push_back(*parsed);
    malformed += parsed ? 0 : 1;
  }
  if (malformed > 0) {
    warnings.push_back(fmt::format(
        "skipped {} malformed or not of version 3; rebuild the file",
        counted(malformed, "marker note") + (malformed == 1 ? " that is" : " that are")));
  }
  if (all.is_damaged) {
    warnings.push_back(fmt::format(
        "the marker notes are malformed after the first {}; rebuild the file", all.notes.size()));
  }
  return notes;
}

// Turns the notes of one file into sites.
class Resolver {
 public:
  Resolver(const ElfFile& file, const std::vector<StapNote>& notes)
      : file_(file), base_(file.find_section(".stapsdt.base")) {
    for (const Section& section : file.sections()) {
      if ((section.flags & SHF_EXECINSTR) != 0) code_sections_.push_back(&section);
    }
    if (file.type() == ET_REL) {
      file_problem_ = "an object file has no addresses yet; link it into a program or library";
    } else if (file.is_debug_file()) {
      file_problem_ = "a separate debug file holds no code; use the file that it describes";
    } else if (file.machine().arch == Arch::other) {
      file_problem_ = "the file is for an architecture that is not supported";
    }
    for (const StapNote& note : notes) {
      if (file_shift_ == 0 && raw(note.base) != 0 && is_marker_nop(note.site + own_shift(note))) {
        file_shift_ = own_shift(note);
      }
    }
  }

  [[nodiscard]] bool is_prelinked() const { return file_shift_ != 0; }

  [[nodiscard]] LinkAddr address_of(const StapNote& note) const {
    return moved(note.site, shift_of(note));
  }

  Site resolve(const StapNote& note) {
    Site site{.provider = std::string(note.provider), .name = std::string(note.name)};
    const std::uint64_t shift = shift_of(note);
    site.address = moved(note.site, shift);
    site.problem = file_problem_ ? file_problem_ : problem_at(site.address);
    if (raw(note.base) == 0 && is_prelinked() && is_marker_nop(note.site) &&
        is_marker_nop(moved(note.site, file_shift_))) {
      site.problem = "the file was moved after linking, and this note does not say from where";
    }
    site.args = arguments_of(note, site.address);
    if (site.args.size() > kMostArguments) {
      site.args.resize(kMostArguments);
      site.warnings.push_back(fmt::format("only the first {} arguments are read", kMostArguments));
    }
    if (!site.problem) place(site);
    if (!site.problem || file_.is_debug_file()) site.function = function_name(site.address);
    if (raw(note.semaphore) != 0) add_semaphore(site, moved(note.semaphore, shift));
    return site;
  }

 private:
  [[nodiscard]] LinkAddr moved(LinkAddr address, std::uint64_t shift) const {
    return LinkAddr{extend(raw(address + shift), file_.machine().word_size, false)};
  }

  // How far the file has moved since the note recorded its base.
  [[nodiscard]] std::uint64_t own_shift(const StapNote& note) const {
    // Headers that do not share one base byte each record their own, inside the section.
    if (base_ == nullptr || note.base - base_->address < base_->size) return 0;
    const std::uint64_t distance = base_->address - note.base;
    // Prelinking moves a file by whole pages, so another distance has another cause.
    constexpr std::uint64_t kPage = 4096;
    const std::uint64_t pages = (distance + kPage - 1) / kPage * kPage;
    if (pages - distance < base_->size) return pages;
    return is_marker_nop(note.site) ? 0 : distance;
  }

  [[nodiscard]] std::uint64_t shift_of(const StapNote& note) const {
    if (raw(note.site) == 0 || file_.type() == ET_REL) return 0;
    if (raw(note.base) != 0) return own_shift(note);
    return is_marker_nop(note.site) ? 0 : file_shift_;
  }

  // Sections as well as segments: gold's executable segment also holds the file's headers.
  [[nodiscard]] bool is_code(LinkAddr address) const {
    const Segment* const segment = file_.load_segment_at(address);
    return segment != nullptr && (segment->flags & PF_X) != 0 &&
           std::any_of(code_sections_.begin(), code_sections_.end(), [&](const Section* section) {
             return address - section->address < section->size;
           });
  }

  [[nodiscard]] bool is_marker_nop(LinkAddr address) const {
    address = moved(address, 0);
    return is_code(address) && starts_with_marker_nop(file_.machine(), file_.bytes_from(address));
  }

  [[nodiscard]] std::optional<std::string> problem_at(LinkAddr address) const {
    if (is_marker_nop(address)) return std::nullopt;
    if (!is_code(address))
      return "not in the file's code: the linker dropped its function but kept its note";
    return "the instruction there is not a marker's NOP: the note is stale or the code was "
           "rewritten";
  }

  // Compilers write the same few operand strings again and again. One that names a symbol is not
  // kept, since the symbol depends on the site.
  std::vector<Argument> arguments_of(const StapNote& note, LinkAddr address) {
    constexpr std::size_t kMostKept = 4096;
    if (const auto known = parsed_.find(note.operands); known != parsed_.end())
      return known->second;
    bool names_symbol = false;
    auto args = parse_operands(file_.machine(), note.operands, [&](auto name, auto modifier) {
      names_symbol = true;
      return resolve_operand_symbol(file_, address, name, modifier);
    });
    if (!names_symbol && parsed_.size() < kMostKept) parsed_.emplace(note.operands, args);
    return args;
  }

  void place(Site& site) const {
    site.offset = file_.to_file_offset(site.address);
    const Bytes code = file_.bytes_from(site.address);
    site.has_wide_nop =
        file_.machine().arch == Arch::x86_64 && starts_with_wide_nop(code.subspan(1));
  }

  void add_semaphore(Site& site, LinkAddr address) const {
    if (file_problem_) {
      site.semaphore = Semaphore{.address = address, .reach = KernelReach::never};
      return;
    }
    site.semaphore = locate_semaphore(file_, address);
    if (site.problem) return;
    if (!site.semaphore) {
      site.warnings.push_back(fmt::format(
          "the note's semaphore at {:#x} is not in writable memory and is ignored", raw(address)));
    } else if (auto warning = semaphore_warning(*site.semaphore)) {
      site.warnings.push_back(std::move(*warning));
    }
  }

  // Neighbouring notes mostly share a function, and demangling is slow.
  const std::string& function_name(LinkAddr address) {
    const Symbol* const function = file_.symbols().function_at(address);
    if (std::exchange(last_function_, function) != function) {
      last_function_name_ = function != nullptr ? demangle(function->name) : "";
    }
    return last_function_name_;
  }

  const ElfFile& file_;
  const Section* base_;
  std::vector<const Section*> code_sections_;
  std::optional<std::string> file_problem_;
  std::uint64_t file_shift_ = 0;
  std::unordered_map<std::string_view, std::vector<Argument>> parsed_;
  const Symbol* last_function_ = nullptr;
  std::string last_function_name_;
};

// The notes that share an address with another, in groups, each in the order of its notes.
std::vector<std::vector<std::size_t>> shared_addresses(const Resolver& resolver,
                                                       const std::vector<StapNote>& notes) {
  std::vector<std::pair<LinkAddr, std::size_t>> places;
  places.reserve(notes.size());
  for (const StapNote& note : notes) places.emplace_back(resolver.address_of(note), places.size());
  if (!std::is_sorted(places.begin(), places.end())) std::sort(places.begin(), places.end());
  std::vector<std::vector<std::size_t>> groups;
  for (std::size_t i = 1; i < places.size(); ++i) {
    if (places[i].first != places[i - 1].first) continue;
    const std::size_t previous = places[i - 1].second;
    if (groups.empty() || groups.back().back() != previous) groups.push_back({previous});
    groups.back().push_back(places[i].second);
  }
  return groups;
}

}  // namespace

NoteFacts for_each_marker(const ElfFile& file, const std::function<void(Site&&)>& sink) {
  NoteFacts facts;
  const std::vector<StapNote> notes = read_stap_notes(file, facts.warnings);
  if (notes.empty()) return facts;
  Resolver resolver(file, notes);
  facts.prelinked = resolver.is_prelinked();
  ArgumentNotes declared(read_notes(file, kArgumentNotesSection), file.machine());
  for (const auto& warning : declared.warnings()) facts.warnings.push_back(warning);
  Budget budget(file, "markers");
  std::vector<const Declaration*> declarations;
  declarations.reserve(notes.size());
  for (const StapNote& note : notes) {
    declarations.push_back(declared.next_for(note.site, note.provider, note.name));
  }
  const auto site_of = [&](std::size_t index) {
    Site site = resolver.resolve(notes[index]);
    const auto lookup = [&](auto name, auto modifier) {
      return resolve_operand_symbol(file, site.address, name, modifier);
    };
    if (declarations[index] != nullptr) {
      apply_declaration(*declarations[index], file.machine(), lookup, site);
    }
    complete_names(site.args);
    budget.spend(site);
    return site;
  };

  // None for a note that was merged into another.
  std::map<std::size_t, std::optional<Site>> folded;
  for (const auto& group : shared_addresses(resolver, notes)) {
    std::vector<std::optional<Site>*> members;
    members.reserve(group.size());
    for (const std::size_t i : group) members.push_back(&(folded[i] = site_of(i)));
    merge_folded_sites(members);
  }
  for (std::size_t i = 0; i < notes.size(); ++i) {
    if (const auto found = folded.find(i); found == folded.end()) {
      sink(site_of(i));
    } else if (found->second) {
      sink(std::move(*found->second));
    }
  }
  return facts;
}

Markers read_markers(const ElfFile& file) {
  std::vector<Site> sites;
  NoteFacts facts = for_each_marker(file, [&](Site&& site) { sites.push_back(std::move(site)); });
  return {std::move(facts), std::move(sites)};
}

}  // namespace sdt
