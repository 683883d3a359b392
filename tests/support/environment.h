// Where things are, and what this machine lets a test do.
#pragma once

#include <gtest/gtest.h>

#include <string>

namespace sdt::test {

std::string source_path(const std::string& relative);  // in the checkout
std::string build_path(const std::string& relative);
std::string tool(const std::string& name);         // build/bin/NAME
std::string fixture(const std::string& relative);  // build/fixtures/RELATIVE

std::string system_library(const std::string& name);  // where Debian has it for this processor

bool is_root();
bool has_program(const std::string& name_or_path);
bool has_file(const std::string& path);
// `./dev test --full`: take the whole of a matrix, not a sample.
bool wants_full_matrix();

}  // namespace sdt::test

#define REQUIRE_ROOT() \
  if (!::sdt::test::is_root()) GTEST_SKIP() << "needs root"
#define REQUIRE_PROGRAM(name) \
  if (!::sdt::test::has_program(name)) GTEST_SKIP() << "needs " << (name)
#define REQUIRE_FILE(path) \
  if (!::sdt::test::has_file(path)) GTEST_SKIP() << "needs " << (path)
