// A running copy of fixtures/attaching/busy, and tracers of its own user.
#pragma once

#include <gmock/gmock.h>

#include <map>
#include <memory>
#include <optional>

#include "support/environment.h"
#include "support/run.h"
#include "support/scratch.h"

namespace sdt::test {

using Counts = std::map<std::string, std::uint64_t>;

// By probe and the values of its keys, from the JSON of --count: "busy:work:entry main".
Counts counts_in(const std::string& output);

// What differs from a process that has never been attached to; empty if nothing does.
std::string traces_left_in(pid_t pid);

class BusyServer : public testing::Test {
 protected:
  void start(const Command& words = {});
  std::string ask(const std::string& request);

  [[nodiscard]] Command tracer(const Command& flags) const;
  // Returns once it traces.
  [[nodiscard]] std::unique_ptr<Child> attach(const Command& flags) const;
  static Counts detach(Child& tracer);
  // The guardian of this tracer.
  static pid_t guardian_of(const Child& tracer);

  Scratch scratch_;
  std::string program_ = scratch_.copy(fixture("attaching/busy"));
  std::string tracer_ = scratch_.copy_tool("sdt-trace");
  std::optional<Child> server_;
};

inline const RunOptions kAsOwner{.unprivileged = true};
inline const Command kWorkByLabel = {"-e", "a.out:work:entry", "--by", "label"};

}  // namespace sdt::test
