// What the running kernel offers us, found by trying: backports make version numbers useless.
#pragma once

#include <cstdint>

namespace sdt::kernel {

// BPF_TRACE_UPROBE_MULTI, which Debian 12's headers lack.
constexpr std::uint32_t kUprobeMultiAttachType = 48;

struct Features {
  bool uses_multi = false;       // one uprobe_multi link a file, not one perf event a site
  bool can_narrow = true;        // a probe for one pid serves all of its threads
  std::uint32_t uprobe_pmu = 0;  // the type of perf's uprobe events
};

// Throws an Error that names the missing privilege or feature. SDT_ATTACH=perf or =multi in the
// environment forces that way of attaching.
Features detect_features();

}  // namespace sdt::kernel
