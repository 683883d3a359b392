#include "source/inprocess/attach/injection.h"

#include <elf.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>

#include "process/command_modules.h"
#include "process/semaphores.h"
#include "source/inprocess/attach/borrowed_thread.h"
#include "source/inprocess/attach/refusals.h"
#include "source/inprocess/attach/withdrawal.h"

namespace sdt::inprocess {
namespace {

constexpr std::uint64_t kReachOfAgent = 0x7fff'0000;  // any place would do
constexpr std::uint64_t kJournalForLaterLibraries = 4 << 20;
constexpr std::uint64_t kJournalPerSite = 256;

// The loader's r_debug.
struct LoaderState {
  std::uint64_t version, first_module, event;
  std::uint32_t state, padding;
};

bool is_loaded_code(const Mapping& mapping) {
  return mapping.executable && mapping.file.inode != 0 && !mapping.path.starts_with("/memfd:");
}

std::vector<std::pair<RuntimeAddr, FileId>> loaded_code(const std::vector<Mapping>& mappings) {
  std::vector<std::pair<RuntimeAddr, FileId>> code;
  for (const Mapping& each : mappings) {
    if (is_loaded_code(each)) code.emplace_back(each.start, each.file);
  }
  return code;
}

}  // namespace

Injection::Injection(const InjectionSetup& setup, Pid pid, const std::vector<Module>& modules,
                     std::size_t site_count)
    : setup_(setup),
      memory_(pid, ProcessMemory::Access::read),
      planned_code_(memory_),
      mappings_(read_mappings(pid)),
      file_(::memfd_create((std::string(kInjectionName) + setup.run).c_str(), MFD_CLOEXEC)) {
  if (!file_) throw system_error("", "create memory to share with the process", errno);
  pid_ = pid;
  for (const Module& module : modules) new_modules_.push_back(module.bias.value_or(LoadBias{}));
  find_loader(modules.front());

  const sdt_geometry& geometry = setup.rings.geometry();
  const std::uint64_t journal =
      page_above(kJournalForLaterLibraries + kJournalPerSite * site_count);
  const std::uint64_t bulletin = page_above(sdt_bulletin_size(&geometry));
  const std::uint64_t size = journal + setup.agent.size() + bulletin + HOST_LARGEST_PAGE +
                             std::uint64_t{SDT_PLACES} * SDT_PLACE_SIZE;
  const RuntimeAddr near = modules.back().file->entry_point() + new_modules_.back();
  const auto block = space().find_near({near, near}, size, kReachOfAgent);
  if (!block)
    throw Error(
        {fmt::format("pid {}", raw(pid)), "it has no room for the agent", "use --engine kernel"});
  space().occupy(block_ = *block);
  add_region(block_);
  agent_ = setup.agent.load(block_.start + journal);
  const sdt_directory& directory = agent_.directory;
  header_ = {.block_size = size,
             .capacity = journal - sizeof header_,
             .stop = RuntimeAddr{directory.stop},
             .filters = count_filters(pid)};
  injection_.geometry = geometry;
  injection_.verdict = header_.filters != 0 ? setup.verdict : sdt_verdict{};
  injection_.journal = raw(block_.start);
  injection_.bulletin = raw(block_.start + journal + setup.agent.size());
  injection_.process = injection_.bulletin + bulletin;
  setup.variable.copy(injection_.variable, sizeof injection_.variable);
  for (const Mapping& mapping : mappings_) {
    if (mapping.path == "[stack]") injection_.main_stack_end = raw(mapping.end);
  }
  report_.agent = {.on_hit = directory.on_hit,
                   .on_loader_event = directory.on_loader_event,
                   .lease = injection_.bulletin,
                   .places = injection_.process + HOST_LARGEST_PAGE,
                   .tid_offset = directory.tid_offset};
  report_.on_system_call = directory.on_system_call;
  report_.relay_room = directory.relay_room;
  report_.journal = injection_.journal;
  if (!store(block_.start + journal, agent_.bytes))
    throw system_error("", "write the agent's image", errno);
}

// It stores the address of its state in the program's DT_DEBUG.
void Injection::find_loader(const Module& program) {
  const Segment* dynamic = program.file->find_segment(PT_DYNAMIC);
  if (dynamic == nullptr || loader_path(*program.file).empty()) return;
  for (std::uint64_t at = 0; at + 16 <= dynamic->file_size; at += 16) {
    std::uint64_t entry[2] = {};
    memory_.read(dynamic->start + at + new_modules_.front(), writable_memory_of(entry));
    if (entry[0] != DT_DEBUG) continue;
    if (entry[1] == 0) throw NotNow{"it is still being loaded"};
    LoaderState loader{};
    memory_.read(RuntimeAddr{entry[1]}, writable_memory_of(loader));
    injection_.loader = entry[1];
    report_.loader_event = loader.event;
    return require_idle_loader();
  }
}

void Injection::require_idle_loader() const {
  LoaderState loader{};
  if (injection_.loader != 0)
    memory_.read(RuntimeAddr{injection_.loader}, writable_memory_of(loader));
  if (loader.state != 0) throw NotNow{"it is loading a library"};
}

void Injection::add_region(AddressRange pages) {
  regions_[pages.start] = {pages, file_size_};
  file_size_ += pages.size();
}

bool Injection::store(RuntimeAddr address, Bytes bytes) const {
  const auto after = regions_.upper_bound(address);
  if (after == regions_.begin()) return false;
  const Region& region = std::prev(after)->second;
  const auto offset = static_cast<off_t>(region.offset + (address - region.pages.start));
  return address + bytes.size() <= region.pages.end &&
         ::pwrite(file_.get(), bytes.data(), bytes.size(), offset) == std::ssize(bytes);
}

std::vector<std::uint8_t> Injection::execute(const Orders& orders) {
  std::vector<std::uint8_t> results;
  for (const Order& order : orders) {
    const CodeChange& change = order.change;
    std::uint8_t& result = results.emplace_back(SDT_DONE);
    if (order.kind == SDT_ORDER_MAP) {
      add_region({change.address, change.address + order.size});
    } else if (order.kind == SDT_ORDER_WRITE && !order.is_patch()) {
      if (!store(change.address, change.bytes)) result = SDT_REFUSED;
    } else if (planned_code_.read(change.address, change.expected.size()) != change.expected) {
      result = SDT_OTHER_BYTES;
    } else {
      encode_entry(order, planned_code_, entries_);
      planned_code_.write(change.address, change.bytes);
      changes_.push_back(order);
    }
  }
  return results;
}

void Injection::seal(Image image) {
  injection_.images = {.image = image.number, .unwind_image = image.in_tables};
  header_.used = entries_.size();
  if (header_.used > header_.capacity || !store(block_.start, memory_of(header_)) ||
      !store(block_.start + sizeof header_, entries_) ||
      !store(RuntimeAddr{agent_.directory.injection}, memory_of(injection_)) ||
      ::ftruncate(file_.get(), static_cast<off_t>(file_size_)) != 0) {
    throw system_error("", "write the agent's journal",
                       header_.used > header_.capacity ? ENOSPC : errno);
  }
}

// Leaves the patches in `code`.
void Injection::require_unchanged(StoppedProcess& process, CodeEditor& code) const {
  if (has_live_agent(process.memory(), process.mappings())) refuse_second_tracer(pid_);
  end_earlier_loan(process, [&](RuntimeAddr position) {
    const Mapping* mapping = process.mapping_at(position);
    return mapping != nullptr && has_injection({*mapping}, "");
  });
  require_idle_loader();
  if (loaded_code(process.mappings()) != loaded_code(mappings_))
    throw NotNow{"it keeps loading code"};
  if (count_filters(pid_) != header_.filters) throw NotNow{"it has got a seccomp filter"};
  const AddressSpace now(process.mappings(), 0);
  for (const auto& [start, region] : regions_) {
    if (!now.is_free(region.pages)) throw NotNow{"it keeps mapping memory where the stubs must be"};
  }
  for (const Order& order : changes_) {
    const CodeChange& change = order.change;
    if (code.read(change.address, change.expected.size()) != change.expected)
      throw NotNow{"its code keeps changing"};
    code.write(change.address, change.bytes);
  }
}

void Injection::start_agent(StoppedProcess& process) const {
  BorrowedThread thread(process);
  const auto [image, rings, bulletin] =
      thread.pass_descriptors({file_.get(), setup_.rings.fd(), setup_.bulletin.fd()});
  const auto require = [&](std::int64_t result) {
    if (result >= 0) return;
    throw system_error(
        fmt::format("pid {}", raw(pid_)), "map the agent in it", static_cast<int>(-result),
        "raise its limits on address space and locked memory, or use --engine kernel");
  };
  const auto map = [&, fd = image](AddressRange pages, std::uint64_t offset, unsigned protection,
                                   unsigned flag) {
    require(thread.system_call(
        SYS_mmap, {raw(pages.start), pages.size(), protection, MAP_PRIVATE | flag, fd, offset}));
  };
  map(block_, 0, PROT_READ | PROT_WRITE, MAP_FIXED_NOREPLACE);
  map(agent_.code, agent_.code.start - block_.start, PROT_READ | PROT_EXEC, MAP_FIXED);
  for (const auto& [start, region] : regions_) {
    if (start != block_.start)
      map(region.pages, region.offset, PROT_READ | PROT_EXEC, MAP_FIXED_NOREPLACE);
  }
  require(thread.call(RuntimeAddr{agent_.directory.start}, {rings, bulletin}));
}

void Injection::commit(StoppedProcess& process) {
  CodeEditor code(process.memory());
  require_unchanged(process, code);
  for (StoppedThread& thread : process.threads()) {
    if (thread.registers.thread_pointer != 0) continue;
    if (process.threads().size() > 1) {
      throw Error({fmt::format("pid {}", raw(pid_)),
                   "one of its threads has no thread pointer, which the agent needs",
                   "run as root, with --engine kernel"});
    }
    thread.registers.thread_pointer = agent_.directory.first_thread_block;
  }
  start_agent(process);

  const std::vector<RuntimeAddr> positions = process.positions();
  std::map<RuntimeAddr, RuntimeAddr> moves;
  for (const RuntimeAddr position : positions) moves[position] = position;
  for (const Order& order : changes_) {
    for (const auto& [from, to] : order.change.moves) {
      if (const auto found = moves.find(from); found != moves.end()) found->second = to;
    }
  }
  process.move_positions([&](RuntimeAddr from) { return moves.at(from); });
  code.flush(CodeEditor::Direction::patching);
  for (const Order& order : changes_) {
    if (order.kind == SDT_ORDER_RAISE)
      set_semaphore_bit(process.memory(), order.change.address, SemaphoreBit::agent, true);
  }
}

}  // namespace sdt::inprocess
