#include "query/site_table.h"

namespace sdt {

const HitProgram* SiteTable::share(HitProgram&& program) {
  std::string identity = program.identity();
  return &programs_.try_emplace(std::move(identity), std::move(program)).first->second;
}

std::span<SitePlan> SiteTable::add(TracedFile file, std::vector<SitePlan> sites) {
  auto& [kept_file, kept] = files_.emplace_back(std::move(file), std::move(sites));
  for (SitePlan& plan : kept) {
    plan.id = SiteId{static_cast<std::uint32_t>(sites_.size())};
    plan.file = &kept_file;
    sites_.push_back(&plan);
  }
  return kept;
}

std::optional<std::uint64_t> SiteTable::off_since(const std::string& probe) const {
  const auto found = off_since_.find(probe);
  return found != off_since_.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace sdt
