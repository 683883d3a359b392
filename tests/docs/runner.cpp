#include "docs/runner.h"

#include <glob.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "docs/comparison.h"
#include "docs/shell.h"
#include "support/environment.h"

namespace sdt::test {
namespace {

// As the shell would find a program, or expand a path.
std::vector<std::string> files_named(const std::string& name) {
  const std::string pattern = name.starts_with('/') ? name : "/usr/{sbin,bin}/" + name;
  glob_t found{};
  ::glob(pattern.c_str(), GLOB_BRACE, nullptr, &found);
  std::vector<std::string> files(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  ::globfree(&found);
  return files;
}

// Waits until a job has printed the first `count` lines that its step shows.
void await_lines(const Shell::Ran& job, Step step, std::size_t count) {
  step.output.resize(count);
  step.output.emplace_back("...");
  eventually([&] { return is_as_shown(step, read_file(job.output_path)); }, 30);
}

Shell::Ran run_until_interrupted(Shell& shell, const Step& step, std::size_t lines_before) {
  Shell::Ran job = shell.run("{ " + step.text + "\n} & interrupted=$!");
  // The job is a subshell, which waits for the command and then has its status.
  eventually([&] {
    return read_file(job.output_path).find("sdt-trace: tracing") != std::string::npos ||
           shell.run("kill -0 $interrupted").status != 0;
  });
  const Shell::Ran work = shell.run(step.meanwhile);
  EXPECT_EQ(work.status, 0) << step.meanwhile << read_file(work.output_path);
  if (work.status == 0) await_lines(job, step, lines_before);
  job.status = shell.run("kill -INT -- -$interrupted; wait $interrupted").status;
  return job;
}

Shell::Ran run_shown(Shell& shell, const Step& step) {
  const auto interrupt = std::find(step.output.begin(), step.output.end(), "^C");
  if (interrupt != step.output.end())
    return run_until_interrupted(shell, step, interrupt - step.output.begin());
  Shell::Ran ran = shell.run(step.text);
  if (step.text.ends_with('&')) await_lines(ran, step, step.output.size());
  return ran;
}

void take(Shell& shell, const Step& step) {
  if (step.kind == Step::Kind::save) {
    shell.directory().write(step.file, step.text);
    return;
  }
  const bool is_shown = step.kind == Step::Kind::shown;
  const Shell::Ran ran = is_shown ? run_shown(shell, step) : shell.run(step.text);
  const std::string printed = read_file(ran.output_path);
  const bool has_succeeded = ran.status == 0 || ran.status == step.allowed_status;
  if (has_succeeded && (!is_shown || is_as_shown(step, printed))) return;
  ADD_FAILURE() << step.place << ": $ " << step.text << "\n--- the page shows\n"
                << join(step.output, "\n") << "\n--- with status " << ran.status << ", it printed\n"
                << printed.substr(0, 6000);
}

}  // namespace

void follow(const std::vector<Section>& sections, const ReaderOptions& options) {
  ASSERT_FALSE(sections.empty()) << "the page has no commands";
  REQUIRE_ROOT();
  REQUIRE_PROGRAM("ip");
  std::vector<const Step*> steps;
  std::vector<std::string> copied;
  for (const Section& section : sections) {
    if (section.is_slow && !wants_full_matrix()) continue;
    for (const std::string& need : section.needs) {
      const std::vector<std::string> files = files_named(need);
      if (files.empty()) GTEST_SKIP() << "needs " << need;
      copied = copied + files;
    }
    for (const Step& step : section.steps) steps.push_back(&step);
  }
  if (steps.empty()) return;
  Shell shell(copied, options.unprivileged);
  for (const std::string& file : options.files) shell.directory().copy(file);
  for (const Step* step : steps) take(shell, *step);
}

}  // namespace sdt::test
