#include "run/output_paths.h"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/destination.h"
#include "base/files.h"
#include "run/snapshots.h"

namespace sdt {
namespace {

std::optional<FileId> regular_file_at(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return FileId{status.st_dev, status.st_ino};
}

// Also of files that are not there yet.
bool is_same_file(const std::string& a, const std::string& b) {
  if (const auto file = regular_file_at(a)) return file == regular_file_at(b);
  std::error_code error;
  const auto resolved = [&error](const std::string& path) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  };
  return a == b || (!file_id_at(a) && resolved(a) == resolved(b) && !error);
}

// Replacing the file would cut off whoever has it open, and text would ruin a recording.
void refuse_standard_streams(const std::string& path, const char* flag, const char* remedy) {
  const auto file = regular_file_at(path);
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) {
    if (!file || file != file_id_at(fd_path(fd))) continue;
    throw UsageError({flag, "that file is this run's standard output or error", remedy});
  }
}

}  // namespace

void refuse_clashing_paths(const Request& request, const Planner& planner) {
  std::vector<std::string> taken = request.inputs;
  for (const ModulePlan& plan : planner.modules()) taken.push_back(fd_path(plan.module.file->fd()));
  const auto take = [&taken](const std::string& path) {
    for (const std::string& other : taken) {
      if (!is_same_file(path, other)) continue;
      throw UsageError({.subject = path,
                        .cause = "this run already reads or writes that file",
                        .remedy = "name another for the output"});
    }
    taken.push_back(path);
  };
  std::vector<std::string> to_open;
  const auto take_to_open = [&](const std::string& path) { take(to_open.emplace_back(path)); };
  for (const Inquiry& inquiry : request.inquiries) {
    if (inquiry.printing && inquiry.printing->path) take_to_open(*inquiry.printing->path);
    if (inquiry.flame_path) take_to_open(*inquiry.flame_path);
    if (inquiry.timeline) take_to_open(inquiry.timeline_path);
    if (const auto& path = inquiry.totals.metrics_path) {
      take(*path);
      refuse_standard_streams(*path, "--prometheus",
                              "name a file of its own, which is replaced at each interval");
      const Destination in_a_directory_that_exists(*path);
    }
    if (inquiry.recording) {
      take_to_open(inquiry.recording_path);
      refuse_standard_streams(inquiry.recording_path, "--record", "name a file of its own");
    }
  }
  for (const Inquiry& inquiry : request.inquiries) {
    constexpr std::uint64_t kMostChecked = 100;
    const bool has_snapshots = inquiry.recording && inquiry.recording->kept_bytes != 0;
    for (std::uint64_t number = 2;
         has_snapshots && number - 1 <= std::min(inquiry.snapshots.most, kMostChecked); ++number) {
      take(snapshot_path(inquiry.recording_path, number));
    }
  }
  // So that none is emptied when a later one cannot be made.
  for (const std::string& path : to_open) Destination(path).require_writable();
}

}  // namespace sdt
