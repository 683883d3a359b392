#include "stack/unwinder.h"

#include <elf.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "hit/unwind_tables.h"
#include "stack/shared_tables.h"
#include "stack/vdso.h"

namespace sdt {
namespace {

constexpr std::size_t kMaxRanges = 4096;  // of one process
constexpr std::size_t kMaxIdleFiles = 256;
constexpr std::size_t kMaxProcesses = 65536;
// A JIT compiler's code is in no file, however often we look.
constexpr std::size_t kMaxFruitlessLooks = 64;

struct AddressSpace {
  std::vector<CodeRange> ranges;          // where two overlap, the earlier is the newer
  std::set<std::uint64_t> unknown_pages;  // looked for, and not found

  [[nodiscard]] const CodeRange* find(RuntimeAddr address) const {
    const auto found = std::find_if(ranges.begin(), ranges.end(), [&](const CodeRange& range) {
      return address >= range.start && address < range.end;
    });
    return found != ranges.end() ? &*found : nullptr;
  }
};

std::vector<Module> modules_if_alive(Pid pid) {
  try {
    return read_modules(pid).modules;
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

class Unwinder::State {
 public:
  AddressSpace& space_of(Pid pid) {
    if (spaces.size() >= kMaxProcesses && !spaces.contains(pid)) spaces.clear();
    return spaces[pid];
  }

  AddressSpace make_space(Pid pid, std::vector<Module> modules) {
    AddressSpace space;
    if (modules.empty()) return space;
    if (auto vdso = vdso_.find(pid, modules[0].file->machine().word_size)) modules.push_back(*vdso);
    for (const Module& module : modules) {
      if (!module.bias) continue;
      auto& code = files_[module.file->id()];
      if (!code) code = std::make_shared<ModuleCode>(module.file);
      for (const Segment& segment : module.file->segments()) {
        if (segment.type != PT_LOAD || (segment.flags & PF_X) == 0) continue;
        if (space.ranges.size() == kMaxRanges) return space;
        const RuntimeAddr start = segment.start + *module.bias;
        space.ranges.push_back({start, start + segment.memory_size, *module.bias, code});
      }
    }
    return space;
  }

  void close_idle_files() {
    const auto is_idle = [](const auto& entry) { return entry.second.use_count() == 1; };
    if (files_.size() <= kMaxIdleFiles) return;
    if (std::count_if(files_.begin(), files_.end(), is_idle) <= long{kMaxIdleFiles}) return;
    std::erase_if(files_, is_idle);
    forget_stacks();
  }

  const Stack& unwind(Pid pid, const StackSnapshot& snapshot) {
    if (place_bytes_ > kMaxCachedBytes) forget_places();
    path_.clear();
    return stack_of_path(walk(pid, snapshot));
  }

  const Stack& name(std::span<const std::uint64_t> walked) {
    if (place_bytes_ > kMaxCachedBytes) forget_places();
    path_.clear();
    std::size_t bytes = 0;
    for (std::size_t i = 1; i < walked.size(); ++i) {
      ModuleCode* code = tables ? tables->module_of(walked[i]) : nullptr;
      if (code == nullptr || bytes >= kMaxStackBytes) return stack_of_path(false);
      const LinkAddr address{walked[i] % (std::uint64_t{1} << HIT_MODULE_SHIFT)};
      bytes += path_.emplace_back(&place_at(*code, address, i > 1))->bytes;
    }
    return stack_of_path(!walked.empty() && walked[0] == HIT_STACK_IS_WHOLE);
  }

  void share(Pid pid, const AddressSpace& space) {
    if (tables) on_image(pid, tables->add_image(space.ranges));
  }

  std::unordered_map<Pid, AddressSpace> spaces;
  std::optional<SharedTables> tables;
  ImageListener on_image;

 private:
  struct KeyHash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  const Stack& stack_of_path(bool is_whole) {
    if (!is_whole) path_.push_back(nullptr);
    const std::string_view key(reinterpret_cast<const char*>(path_.data()),
                               path_.size() * sizeof(void*));
    if (const auto known = stacks_.find(key); known != stacks_.end()) return known->second;

    if (stack_bytes_ > kMaxCachedBytes) forget_stacks();
    Stack& stack = stacks_[std::string(key)];
    stack.is_cut = !is_whole;
    for (const ModuleCode::Place* place : path_) {
      if (place == nullptr) break;
      stack.frames.insert(stack.frames.end(), place->frames.begin(), place->frames.end());
      stack_bytes_ += place->bytes;
    }
    stack_bytes_ += sizeof stack + key.size();
    return stack;
  }

  void forget_stacks() {
    stacks_.clear();
    stack_bytes_ = 0;
  }

  void forget_places() {
    forget_stacks();
    for (const auto& [id, code] : files_) code->forget_places();
    place_bytes_ = 0;
  }

  const ModuleCode::Place& place_at(ModuleCode& code, LinkAddr address, bool is_return_address) {
    const std::size_t known = code.place_count();
    const ModuleCode::Place& place = code.place(address, is_return_address);
    if (code.place_count() != known) place_bytes_ += place.bytes;
    return place;
  }

  const CodeRange* locate(Pid pid, AddressSpace& space, RuntimeAddr address) {
    if (const CodeRange* range = space.find(address)) return range;
    const std::uint64_t page = raw(address) >> 12;
    if (space.unknown_pages.size() >= kMaxFruitlessLooks || space.unknown_pages.contains(page)) {
      return nullptr;
    }
    // Hits from a library that has since been closed may still be on their way.
    AddressSpace fresh = make_space(pid, modules_if_alive(pid));
    for (CodeRange& range : space.ranges) {
      if (fresh.ranges.size() == kMaxRanges) break;
      if (fresh.find(range.start) == nullptr) fresh.ranges.push_back(std::move(range));
    }
    space.ranges = std::move(fresh.ranges);
    const CodeRange* range = space.find(address);
    if (range == nullptr) space.unknown_pages.insert(page);
    return range;
  }

  // Fills path_. True if it reached the outermost frame.
  bool walk(Pid pid, const StackSnapshot& snapshot) {
    AddressSpace& space = space_of(pid);
    const CodeRange* range = locate(pid, space, RuntimeAddr{snapshot.registers.back()});
    FrameRegisters frame(snapshot, range != nullptr ? range->code->file().machine().word_size : 8);
    bool is_return_address = false;
    for (std::size_t bytes = 0; path_.size() < kMaxFrames && bytes < kMaxStackBytes;) {
      if (range == nullptr) {
        path_.push_back(&unknown_place_);
        return false;
      }
      const auto& place = place_at(*range->code, frame.pc() - range->bias, is_return_address);
      path_.push_back(&place);
      bytes += place.bytes;
      static const FrameRules kWithoutFrame = FrameRules::without_frame();
      const bool has_no_frame = snapshot.has_no_frame && path_.size() == 1;
      if (!place.rules && !has_no_frame) return false;
      const FrameRules& rules = has_no_frame ? kWithoutFrame : *place.rules;
      if (rules.is_outermost) return true;
      const std::uint64_t sp = frame.sp();
      const RuntimeAddr pc = frame.pc();
      if (!rules.step(frame) || frame.sp() < sp || (frame.sp() == sp && frame.pc() == pc))
        return false;
      if (frame.pc() == RuntimeAddr{}) return true;
      is_return_address = !rules.is_signal_frame;
      range = locate(pid, space, frame.pc() + (is_return_address ? -1 : 0));
    }
    return false;
  }

  VdsoFinder vdso_;
  std::map<FileId, std::shared_ptr<ModuleCode>> files_;
  const ModuleCode::Place unknown_place_{.frames = {StackFrame{}}};
  std::vector<const ModuleCode::Place*> path_;
  std::unordered_map<std::string, Stack, KeyHash, std::equal_to<>> stacks_;  // by their paths
  std::size_t stack_bytes_ = 0;
  std::size_t place_bytes_ = 0;
};

Unwinder::Unwinder() : state_(std::make_unique<State>()) {}

Unwinder::~Unwinder() = default;

void Unwinder::learn(Pid pid) { learn(pid, modules_if_alive(pid)); }

void Unwinder::learn(Pid pid, const std::vector<Module>& modules, std::optional<Pid> key) {
  if (modules.empty()) return;
  state_->share(key.value_or(pid),
                state_->space_of(key.value_or(pid)) = state_->make_space(pid, modules));
  state_->close_idle_files();
}

void Unwinder::inherit(Pid child, Pid parent) {
  AddressSpace copy = state_->space_of(parent);
  state_->share(child, state_->space_of(child) = std::move(copy));
}

void Unwinder::forget(Pid pid) { state_->spaces.erase(pid); }

const Stack& Unwinder::unwind(Pid pid, const StackSnapshot& snapshot) {
  return state_->unwind(pid, snapshot);
}

void Unwinder::share_tables(std::span<std::uint64_t> words, ImageListener on_image) {
  state_->tables.emplace(words);
  state_->on_image = std::move(on_image);
}

const Stack& Unwinder::name(std::span<const std::uint64_t> walked) { return state_->name(walked); }

}  // namespace sdt
