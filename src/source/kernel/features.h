// What the running kernel offers us, found by trying: backports make version numbers useless.
#pragma once

#include <cstdint>

#include "base/error.h"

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

// Whether we have the capabilities for BPF at all.
bool may_load_programs();

// Why a kernel that passed detect_features() has refused the BPF program with errno `code`.
Error explain_failed_load(int code);

}  // namespace sdt::kernel
