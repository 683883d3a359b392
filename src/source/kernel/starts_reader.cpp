#include "source/kernel/starts_reader.h"

#include <bpf/bpf.h>

#include <cstring>
#include <map>

#include "base/clock.h"

namespace sdt::kernel {

void StartsReader::visit_table(const char* name,
                               const std::function<void(Words key, Words record)>& visit) const {
  const bpf::config& config = program_.layout().config;
  std::vector<std::uint64_t> whole(config.limits.start_size / 8);
  const int long_starts = program_.map("long_starts");
  visit_map(program_.map(name), sizeof(bpf::start_key), config.short_start_size,
            [&](Words key, Words record) {
              if (hit_low(record[0] >> 32) > record.size_bytes()) {
                if (bpf_map_lookup_elem(long_starts, key.data(), whole.data()) != 0) return;
                record = whole;
              }
              const std::size_t size = hit_low(record[0] >> 32) / 8;
              if (size > 0 && size <= record.size()) visit(key, record.first(size));
            });
}

void StartsReader::list(const Host::StartVisitor& visit) const {
  const auto without_key = [&visit](Words /*key*/, Words record) { visit(record); };
  visit_table("starts", without_key);
  if (program_.layout().match_capacity != 0) visit_table("matches", without_key);
}

// It takes at most a twentieth of the time.
void StartsReader::sweep(Host& host) {
  const std::uint64_t retired = load_shared(program_.state().retired);
  const std::uint64_t began = monotonic_now();
  if (program_.layout().match_capacity == 0 || retired == swept_ || began < next_sweep_) return;
  swept_ = retired;
  std::map<std::uint64_t, bool> is_alive;  // by incarnation
  std::vector<std::uint64_t> orphans;
  visit_table("matches", [&](Words words, Words record) {
    const QuestionId question = planner_.sites()[SiteId{hit_low(record[0])}].question;
    if (planner_.question(question).reports_open) return;
    bpf::start_key key{};
    std::memcpy(&key, words.data(), sizeof key);
    const auto [known, is_new] = is_alive.try_emplace(key.strand);
    if (bpf::thread process{}; is_new) {
      const bpf::strand owner{key.place.owner};
      known->second = bpf_map_lookup_elem(program_.map("threads"), &owner, &process) == 0 &&
                      process.id == key.strand;
    }
    if (known->second) return;
    if (record.size_bytes() > program_.layout().config.short_start_size) {
      bpf_map_delete_elem(program_.map("long_starts"), &key);
    }
    host.abandon(record);
    orphans.insert(orphans.end(), words.begin(), words.end());
  });
  delete_entries(program_.map("matches"), sizeof(bpf::start_key), orphans);
  next_sweep_ = began + 20 * (monotonic_now() - began);
}

}  // namespace sdt::kernel
