// The sites of a run. It is plain data: reports and recordings need no open file or process.
#pragma once

#include <cstdint>
#include <deque>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "query/hit_program.h"
#include "query/question.h"
#include "site/site.h"

namespace sdt {

// Dense, from 0, in the order of planning; valid for the whole run.
enum class SiteId : std::uint32_t {};

constexpr std::uint32_t raw(SiteId id) { return static_cast<std::uint32_t>(id); }

struct TracedFile {
  std::string path;
  std::string build_id;
  bool is_executable = false;
  std::uint8_t word_size = 8;
  std::uint16_t elf_type = 0;
  std::string machine;
};

struct RecordedSite;

// One site, for one question.
struct SitePlan {
  SiteId id{};
  QuestionId question{};
  Role role = Role::single;
  Site site;  // has no problem
  const HitProgram* program = nullptr;
  const TracedFile* file = nullptr;
  std::uint64_t type_infos = 0;  // as in SiteValues
  const RecordedSite* recorded = nullptr;
  const TermInfos* during_terms = nullptr;  // its question's, which may be known only later
};

// A probe that a budget has turned off.
struct TurnedOff {
  std::string probe;
  std::uint64_t time = 0;
  std::uint64_t rate = 0;  // its hits in a second, as estimated
};

// What it holds stays where it is for as long as the table lives.
class SiteTable {
 public:
  const HitProgram* share(HitProgram&& program);
  // Gives the sites consecutive ids, and their file.
  std::span<SitePlan> add(TracedFile file, std::vector<SitePlan> sites);
  // False if it was skipped already.
  bool skip(SiteId id) { return skipped_.insert(id).second; }
  // False if it was off already.
  bool turn_off(const TurnedOff& off) { return off_since_.emplace(off.probe, off.time).second; }

  [[nodiscard]] const SitePlan& operator[](SiteId id) const { return *sites_[raw(id)]; }
  [[nodiscard]] std::size_t size() const { return sites_.size(); }
  [[nodiscard]] std::span<const SitePlan* const> all() const { return sites_; }
  [[nodiscard]] bool is_skipped(SiteId id) const { return skipped_.contains(id); }
  [[nodiscard]] std::optional<std::uint64_t> off_since(const std::string& probe) const;
  [[nodiscard]] bool has_any_off() const { return !off_since_.empty(); }
  [[nodiscard]] bool is_off(const SitePlan& plan) const {
    return has_any_off() && off_since(probe_name(plan.site));
  }

 private:
  std::unordered_map<std::string, std::uint64_t> off_since_;
  std::unordered_map<std::string, HitProgram> programs_;
  std::deque<std::pair<TracedFile, std::vector<SitePlan>>> files_;
  std::vector<const SitePlan*> sites_;
  std::set<SiteId> skipped_;
};

}  // namespace sdt
