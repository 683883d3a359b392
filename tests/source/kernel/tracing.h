// Running sdt-trace's kernel engine on private copies of fixtures, on each way of attaching.
#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <vector>

#include "support/environment.h"
#include "support/run.h"
#include "support/scratch.h"

namespace sdt::test {

using Texts = std::vector<std::string>;

class KernelTest : public testing::Test {
 protected:
  void SetUp() override;

  // The command line; its JSON goes to a file, so that the target has standard output to itself.
  [[nodiscard]] Command tracer(const Command& flags) const;
  // To the end, which must be a success.
  Result trace(const Command& flags) const;
  // Returns once it has attached.
  [[nodiscard]] std::unique_ptr<Child> start_tracer(const Command& flags) const;
  // Ctrl-C, and a successful end. Gives what it said on standard error.
  static std::string interrupt(Child& tracer);

  // The lines of one type in the last run's output.
  [[nodiscard]] Texts records(const std::string& type) const;
  // "probe value value ..." for each event.
  [[nodiscard]] Texts events() const;

  [[nodiscard]] std::string copy(const std::string& fixture_name) const;
  // fixtures/kernel/kin, with its library.
  [[nodiscard]] std::string copy_kin() const;

  Scratch scratch_;
  std::string way_;  // SDT_ATTACH; empty for the kernel's best
};

class EachWay : public KernelTest, public testing::WithParamInterface<const char*> {
 protected:
  EachWay() { way_ = GetParam(); }
};

// The text of the first member of that name, which must be a number, null or a plain string.
std::string member(const std::string& json, const std::string& name);
// Gives the program a line, and returns the next that it prints.
std::string ask(Child& program, const std::string& line);
bool contains(const std::string& text, const std::string& part);
// Whether the code of the process's executable differs from that of its file.
bool has_breakpoints(pid_t pid);

}  // namespace sdt::test
