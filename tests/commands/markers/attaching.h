// A test with the real tracefs, a group of events of its own, and copies of what it probes.
#pragma once

#include <optional>

#include "base/files.h"
#include "commands/markers/listing.h"
#include "support/tracefs.h"

namespace sdt::test {

class Attach : public testing::Test {
 protected:
  static constexpr const char* kUprobeEvents = "/sys/kernel/tracing/uprobe_events";

  void SetUp() override {
    REQUIRE_ROOT();
    trace_.emplace();
  }

  void TearDown() override {
    if (!trace_) return;
    trace_.reset();
    EXPECT_EQ(attach({"--remove"}).status, 0);
    EXPECT_THAT(defined(), testing::IsEmpty());
  }

  [[nodiscard]] std::string copy(const std::string& name, const std::string& as = "") const {
    return scratch_.copy(marker_fixture(name), as);
  }

  [[nodiscard]] Result attach(const Command& arguments) const {
    return run(Command{tool("sdt-attach"), "--group", group_} + arguments);
  }

  // Attaches, and starts recording. Returns the warnings.
  std::string record(const Command& arguments) {
    const Result result = attach(arguments);
    EXPECT_EQ(result.status, 0) << result;
    trace_->set_enabled(group_, true);
    return result.err;
  }

  // The group's lines in uprobe_events.
  [[nodiscard]] std::vector<std::string> defined() const {
    auto all = lines(read_file(kUprobeEvents));
    std::erase_if(all,
                  [&](const std::string& line) { return !line.starts_with("p:" + group_ + "/"); });
    return all;
  }

  const Scratch scratch_;
  const std::string group_ = "attach_test_" + std::to_string(::getpid());
  std::optional<TraceInstance> trace_;
};

}  // namespace sdt::test
