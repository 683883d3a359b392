// Runs the commands of a page of the manual in one shell, as its reader would, and checks that each
// succeeds and prints what the page shows. The shell has an empty directory, an installation of sdt
// on its paths, a network with only a loopback, and private copies of the system's programs.
// The installation is made from the build, unless SDT_TEST_PREFIX names one, such as the usr/ of an
// unpacked .deb.
//
// How a page is marked up:
//
// - A command is a line that starts with `$ ` in a ```console block. A backslash continues it.
//   What it prints follows it. Commands in any other kind of shell block fail the test.
// - A code block whose first line is a comment with only a name (`// server.cpp`) is saved as that.
// - In output, a line `...` stands for any lines. Blank lines, the width of spaces, times, pids,
//   durations, addresses, the engine's name and the bars of a latency histogram are not compared.
//   A page may leave out lines that start with `sdt-trace: `.
// - A line `^C` interrupts the command, once it traces and has printed the lines above.
// - A command that ends in `&` runs on. The next one starts when it has printed what the page
// shows.
//
// Comments on a line of their own, which readers do not see, say the rest. For the whole section:
//
//   <!-- needs: FILE... -->   skips without these programs or paths, which may be globs. They and
//                             their libraries are replaced by copies: name all that is probed.
//   <!-- slow -->             only for ./dev test --full
//   <!-- run: COMMAND -->     runs here; it must succeed, and its output is not compared
//
// For each command of the next console block:
//
//   <!-- meanwhile: COMMAND -->  runs once that command traces; only for one that has `^C`
//   <!-- varies: REGEX -->       what matches this in a line is not compared
//   <!-- any order -->           the lines may come in another order
//   <!-- status: N -->           it may also exit with N
//   <!-- not run: REASON -->     for what no test can run, such as the tests
#pragma once

#include <string>
#include <vector>

#include "docs/page.h"

namespace sdt::test {

struct ReaderOptions {
  std::vector<std::string> files;  // copied into the directory first
  bool unprivileged = false;       // as `nobody`, and so with the in-process engine
};

// Fails or skips the current test. For a whole page: follow(read_page("README.md")).
void follow(const std::vector<Section>& sections, const ReaderOptions& options = {});

}  // namespace sdt::test
