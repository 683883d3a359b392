// What a recording says in JSON: all but its hits.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "query/event.h"
#include "query/planner.h"
#include "query/recorded_sites.h"
#include "query/snapshot.h"

namespace sdt::recording {

struct RunNote {
  std::uint64_t start_time = 0;  // as Event::time
  std::uint32_t string_size = kMaxStringSize;
  std::string filter;
  std::string target;
  bool is_in_process = false;
};

struct Notes {
  std::optional<RunNote> run;
  std::deque<RecordedFile> files;
  std::vector<ThreadName> threads;
  std::vector<std::string> warnings;
  std::vector<SkippedSites> skipped;
  std::vector<TurnedOff> turned_off;
  std::optional<Snapshot> snapshot;
  std::optional<std::uint64_t> end_time;  // none in a recording that was cut
};

// Each gives the content of one chunk.
std::string run_note(const RunNote& run);
// `continues`: the note before it was of the same file.
std::string sites_note(bool continues, const TracedFile& file, std::span<const RecordedSite> sites);
std::string doubts_note(const std::vector<std::string>& warnings,
                        const std::vector<SkippedSites>& skipped);
std::string threads_note(const std::vector<ThreadName>& threads);
std::string off_note(const std::vector<TurnedOff>& probes);
std::string snapshot_note(const Snapshot& snapshot);
std::string end_note(std::uint64_t time);

// False, with nothing added, for a note that makes no sense.
bool read_note(std::string_view content, Notes& notes);

// What a recording keeps of a site of its question.
RecordedSite describe_site(const SitePlan& plan, std::uint32_t number);

}  // namespace sdt::recording
