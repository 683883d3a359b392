#include "source/kernel/links.h"

#include <bpf/bpf.h>
#include <linux/io_uring.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "base/blocked_signals.h"
#include "source/kernel/features.h"

namespace sdt::kernel {
namespace {

constexpr std::size_t kThreadsForOneClose = 16;
constexpr std::size_t kMaxClosingThreads = 256;

// The uprobe_multi form of bpf_attr, which libbpf 1.1 has no call for.
struct MultiLinkRequest {
  std::uint32_t program = 0;
  std::uint32_t target = 0;
  std::uint32_t attach_type = kUprobeMultiAttachType;
  std::uint32_t link_flags = 0;
  const char* path = nullptr;
  const FileOffset* offsets = nullptr;
  const FileOffset* counters = nullptr;
  const std::uint64_t* cookies = nullptr;
  std::uint32_t count = 0;
  std::uint32_t flags = 0;
  pid_t pid = 0;
  std::uint32_t padding = 0;
};

}  // namespace

UniqueFd link_all(int program, const std::string& path, std::span<const Probe> probes, pid_t pid) {
  std::vector<FileOffset> offsets(probes.size());
  std::vector<FileOffset> counters(probes.size());
  std::vector<std::uint64_t> cookies(probes.size());
  for (std::size_t i = 0; i < probes.size(); ++i) {
    offsets[i] = probes[i].offset;
    counters[i] = probes[i].counter;
    cookies[i] = probes[i].cookie;
  }
  const MultiLinkRequest request{.program = static_cast<std::uint32_t>(program),
                                 .path = path.c_str(),
                                 .offsets = offsets.data(),
                                 .counters = counters.data(),
                                 .cookies = cookies.data(),
                                 .count = static_cast<std::uint32_t>(probes.size()),
                                 .pid = pid};
  return UniqueFd(static_cast<int>(::syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof request)));
}

UniqueFd link_one(int program, std::uint32_t uprobe_pmu, const std::string& path,
                  const Probe& probe, pid_t pid) {
  if (raw(probe.counter) >> 32 != 0) {
    errno = EINVAL;
    return {};
  }
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = uprobe_pmu;
  attributes.config = raw(probe.counter) << 32;
  attributes.uprobe_path = reinterpret_cast<std::uintptr_t>(path.c_str());
  attributes.probe_offset = raw(probe.offset);
  // The program runs on every processor, though an event for all processes must name one.
  const UniqueFd event(
      static_cast<int>(::syscall(SYS_perf_event_open, &attributes, pid == 0 ? -1 : pid,
                                 pid == 0 ? 0 : -1, -1, PERF_FLAG_FD_CLOEXEC)));
  if (!event) return {};
  bpf_link_create_opts options{};
  options.sz = sizeof options;
  options.perf_event.bpf_cookie = probe.cookie;
  return UniqueFd(std::max(bpf_link_create(program, event.get(), BPF_PERF_EVENT, &options), -1));
}

// An io_uring holds the files that are registered with it, and is taken apart by a kernel thread.
Links leave_to_kernel(Links links) {
  io_uring_params parameters{};
  const UniqueFd holder(static_cast<int>(::syscall(SYS_io_uring_setup, 1, &parameters)));
  std::vector<int> fds;
  for (const UniqueFd& link : links) fds.push_back(link.get());
  if (holder && ::syscall(SYS_io_uring_register, holder.get(), IORING_REGISTER_FILES, fds.data(),
                          fds.size()) == 0) {
    links.clear();
  }
  return links;
}

void LinkCloser::close(Links links) {
  std::vector<Links> shares(std::min(links.size(), kThreadsForOneClose));
  for (std::size_t i = 0; i < links.size(); ++i) {
    shares[i % shares.size()].push_back(std::move(links[i]));
  }
  for (Links& share : shares) start(std::move(share));
}

void LinkCloser::start(Links links) {
  while (!jobs_.empty() && (jobs_.front().is_done || jobs_.size() >= kMaxClosingThreads)) {
    jobs_.front().thread.join();
    jobs_.pop_front();
  }
  Job& job = jobs_.emplace_back();
  job.number = started_++;
  job.links = std::move(links);
  try {
    const BlockedSignals blocked;
    job.thread = std::thread([&job] {
      job.links.clear();
      job.is_done = true;
    });
  } catch (const std::system_error&) {
    jobs_.pop_back();  // with no thread to spare, close them here
  }
}

bool LinkCloser::has_closed(std::uint64_t mark) const {
  return std::all_of(jobs_.begin(), jobs_.end(),
                     [&](const Job& job) { return job.number >= mark || job.is_done; });
}

void LinkCloser::wait() {
  for (Job& job : jobs_) job.thread.join();
  jobs_.clear();
}

}  // namespace sdt::kernel
