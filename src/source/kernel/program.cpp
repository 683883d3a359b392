#include "source/kernel/program.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "query/limits.h"

extern "C" const char sdt_bpf_object[], sdt_bpf_object_end[];

namespace sdt::kernel {
namespace {

constexpr std::uint32_t kMaxMembers = 65536;
constexpr std::uint32_t kMaxThreadsAtOnce = 4096;  // between two steps of one hit
constexpr std::uint32_t kMaxWaitingFrames = 8192;
constexpr auto kLongestPreemption = std::chrono::seconds(2);

int print_if_debugging(libbpf_print_level /*level*/, const char* format, va_list arguments) {
  return std::getenv("SDT_BPF_DEBUG") != nullptr ? std::vfprintf(stderr, format, arguments) : 0;
}

const char* hit_entry_name(const Layout& layout) {
  constexpr const char* kNames[] = {"on_counted_hit", "on_sent_hit", "on_hit"};
  return kNames[static_cast<int>(layout.work)];
}

}  // namespace

void quieten_libbpf() { libbpf_set_print(print_if_debugging); }

void Program::ObjectCloser::operator()(bpf_object* object) const { bpf_object__close(object); }

Program::Program(const Layout& layout, const Features& features, std::span<const hit_test> tests,
                 std::future<bpf::kernel_offsets>& offsets)
    : layout_(layout), features_(features) {
  bpf_object_open_opts options{};
  options.sz = sizeof options;
  options.object_name = "sdt";
  // The way to a failure, and statistics.
  options.kernel_log_level = std::getenv("SDT_BPF_DEBUG") != nullptr ? 1 | 4 : 0;
  object_.reset(
      bpf_object__open_mem(sdt_bpf_object, sdt_bpf_object_end - sdt_bpf_object, &options));
  if (!object_) throw explain_failed_load(errno);

  size_maps(tests.size());
  choose_entry_points();
  int result =
      bpf_map__set_initial_value(bpf_object__find_map_by_name(object_.get(), ".rodata.config"),
                                 &layout_.config, sizeof layout_.config);
  if (result == 0) result = bpf_object__load(object_.get());
  if (result != 0) throw explain_failed_load(-result);
  state_ = SharedMemory<bpf::state>(map(".bss"), sizeof(bpf::state));
  state().offsets = offsets.get();
  for (std::uint32_t i = 0; i < tests.size(); ++i) {
    result = bpf_map_update_elem(map("tests"), &i, &tests[i], BPF_ANY);
    if (result != 0) throw system_error("", "fill a BPF map", -result);
  }
}

void Program::size_maps(std::uint32_t test_count) {
  const bpf::config& config = layout_.config;
  const auto named = [&](const char* name) {
    return bpf_object__find_map_by_name(object_.get(), name);
  };
  const bool has_stacks = config.limits.stack_size != 0;
  const std::pair<const char*, std::uint32_t> capacities[] = {
      {"steps", layout_.step_capacity},
      {"tests", test_count},
      {"next_stops", config.site_capacity},
      {"site_counts", config.site_capacity * config.count_stripes},
      {"site_traps", config.has_budget != 0 ? config.site_capacity + 1 : 0},
      {"workspaces", config.slot_count},
      {"loop_marks", kMaxThreadsAtOnce},
      {"events", layout_.event_ring_size},
      {"key_texts", layout_.key_ring_size},
      {"even_cells", layout_.cell_capacity},
      {"odd_cells", layout_.cell_capacity},
      {"threads", layout_.thread_capacity},
      {"starts", layout_.start_capacity},
      {"matches", layout_.match_capacity},
      {"long_starts", layout_.long_start_capacity},
      {"tail_calls", (config.features & HIT_TAIL_CALLS) != 0 ? kMaxWaitingFrames : 0},
      {"unwind_words", has_stacks ? kUnwindWords : 0},
      {"images", has_stacks ? kMaxMembers : 0},
      {"known_stacks", has_stacks ? HIT_MAX_STACKS : 0},
      {"notices", kNoticeRingSize},
      {"members", config.follows_members != 0 ? kMaxMembers : 0},
      {"signalled", config.is_supervised != 0 ? kMaxThreadsAtOnce : 0},
      {"introduced", has_stacks ? kMaxMembers : 0},
  };
  for (const auto& [name, capacity] : capacities) {
    bpf_map__set_max_entries(named(name), std::max(capacity, 1U));
  }
  bpf_map__set_value_size(named("workspaces"), layout_.workspace_size);
  bpf_map__set_value_size(named("threads"),
                          offsetof(bpf::thread, nests) + config.scope_limit * sizeof(hit_nest));
  if (config.limits.start_size != 0) {
    bpf_map__set_value_size(named("starts"), config.short_start_size);
    bpf_map__set_value_size(named("matches"), config.short_start_size);
    bpf_map__set_value_size(named("long_starts"), config.limits.start_size);
  }
  for (const char* name : {"even_cells", "odd_cells"}) {
    bpf_map__set_key_size(named(name), layout_.key_size());
  }
}

void Program::choose_entry_points() {
  const bpf::config& config = layout_.config;
  const auto named = [&](const char* name) {
    return bpf_object__find_program_by_name(object_.get(), name);
  };
  bpf_program__set_autoload(named("on_gate"), layout_.has_gates);
  bpf_program__set_autoload(named("on_fork"), config.follows_members != 0);
  for (const char* name : {"on_counted_hit", "on_sent_hit", "on_hit"}) {
    bpf_program__set_autoload(named(name), std::string_view(name) == hit_entry_name(layout_));
  }
  if (!features_.uses_multi) return;
  for (const char* name : {hit_entry_name(layout_), "on_gate"}) {
    bpf_program__set_expected_attach_type(named(name),
                                          static_cast<bpf_attach_type>(kUprobeMultiAttachType));
  }
}

int Program::map(const char* name) const {
  return bpf_object__find_map_fd_by_name(object_.get(), name);
}

int Program::entry_point(const char* name) const {
  return bpf_program__fd(bpf_object__find_program_by_name(object_.get(), name));
}

int Program::hit_entry_point() const { return entry_point(hit_entry_name(layout_)); }

Links Program::attach_tracepoints() const {
  const std::pair<const char*, const char*> hooks[] = {{"on_exit", "sched_process_exit"},
                                                       {"on_exec", "sched_process_exec"},
                                                       {"on_fork", "sched_process_fork"},
                                                       {"on_signal", "signal_deliver"}};
  Links links;
  for (const auto& [name, tracepoint] : hooks) {
    const int program = entry_point(name);
    if (program < 0) continue;
    const int link = bpf_raw_tracepoint_open(tracepoint, program);
    if (link < 0) throw system_error(tracepoint, "attach to this tracepoint", -link);
    links.emplace_back(link);
  }
  return links;
}

void Program::wait_for_running_hits() const {
  const auto deadline = std::chrono::steady_clock::now() + kLongestPreemption;
  for (const bpf::slot_lock& lock : std::span(state().locks, layout_.config.slot_count)) {
    const auto turn = load_shared(lock.turn);
    while (turn % 2 == 1 && load_shared(lock.turn) == turn &&
           std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
  }
}

}  // namespace sdt::kernel
