// A recording that keeps only the latest hits, and writes them when something happens.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "query/snapshot.h"
#include "run/answer.h"

namespace sdt {

// `number` counts from 1: spike.sdt, spike-2.sdt.
std::string snapshot_path(const std::string& path, std::uint64_t number);

// Why it was taken, and how far back its threads are complete.
std::string describe(const Snapshot& snapshot);

using SnapshotListener = std::function<void(const Snapshot&, const std::string& path)>;
std::unique_ptr<Answer> make_snapshots(const AnswerSetup& setup, const Inquiry& inquiry,
                                       std::string target, SnapshotListener on_written);

}  // namespace sdt
