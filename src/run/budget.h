// Keeps what the probes cost the target within a share of its time, by turning the hottest off.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "source/source.h"

namespace sdt {

class Budget {
 public:
  // `target` is the process whose use of processors counts, if there is one.
  Budget(double share, Planner& planner, Source& source, std::optional<Pid> target);

  [[nodiscard]] std::uint64_t next_due() const;
  void on_time(std::uint64_t now);
  void finish() const;

 private:
  // Sites that make sense only together, such as the two ends of a call.
  struct Group {
    std::vector<const SitePlan*> sites;
    bool is_spared = false;  // other answers hang on it, so it goes last
  };
  struct Load {
    std::optional<std::size_t> group;  // none for the following of tail calls
    double hits = 0;
    double nanoseconds = 0;
  };

  void form_groups();
  std::vector<Load> loads_of(const std::vector<SiteCost>& costs);
  void turn_off(const Load& load, std::uint64_t now, double seconds,
                std::vector<std::string>& names);
  [[nodiscard]] std::uint64_t cpu_time() const;

  double share_;
  Planner& planner_;
  Source& source_;
  std::optional<Pid> target_;
  std::uint64_t begun_at_;
  std::uint64_t looked_at_;
  std::uint64_t cpu_time_;
  std::vector<Group> groups_;
  std::vector<std::size_t> group_of_;  // by site
  std::uint64_t off_count_ = 0;
  unsigned warnings_ = 0;
};

}  // namespace sdt
