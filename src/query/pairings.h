// Which starts and ends of a question belong together.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "query/hit_program.h"
#include "query/question.h"
#include "site/site.h"

namespace sdt {

// "postgresql:query" and the start, for postgresql:query__start.
struct NamedHalf {
  std::string stem;
  Role role = Role::single;
};
NamedHalf half_by_name(const Site& site);

// What ends the work that `start` begins, if its name tells: a return, or one of several markers.
std::vector<Description> natural_ends(const Description& start);
// The entries of the functions whose returns these select.
std::vector<Description> entries_of(const std::vector<Description>& descriptions);

// Frames pair the entries of functions with the returns of the same functions, and nothing else.
bool are_calls(const std::vector<Description>& starts, const std::vector<Description>& ends);
inline bool pairs_calls(const Question& question) {
  return are_calls(question.probes, question.ends);
}
// The same for the halves of what may be spans.
bool pairs_halves(const Question& question);

class Pairings {
 public:
  // Takes its scopes from the run's `scope_count`.
  Pairings(const Question& question, QuestionId id, std::size_t& scope_count);

  // For Question::pairs, and for spans. `file` tells the functions of different files apart.
  Pairing of(const Site& site, std::size_t file);
  // Of a call, for `entry.`. A return may be both an end and a start, and each has its own.
  Pairing of_call(const Site& site, std::size_t file, Role role_of_return);
  // Of a call, for the registers that it began with. Once the run has begun, there may be no scope.
  std::optional<Pairing> of_registers(const Site& site, std::size_t file, bool may_take_scope);
  [[nodiscard]] std::uint8_t during_scope() const { return during_scope_; }

  // For Question::pairs_by_name(): a site is half of a pair once its other half has been noted.
  void note(const Site& site);
  std::optional<std::pair<Role, Pairing>> by_name(const Site& site, std::size_t file);

 private:
  struct Stem {
    bool has_start = false;
    bool has_end = false;
    std::optional<std::uint8_t> scope;
  };

  std::uint32_t group_of(const Site& site, std::size_t file);
  Pairing of_span(const Site& site);

  std::size_t& scope_count_;
  std::uint8_t question_;  // which is also the scope of its matched starts
  Pairing::By by_ = Pairing::By::nesting;
  bool heeds_spans_;
  std::uint8_t scope_ = 0;
  std::uint8_t during_scope_ = 0;
  std::uint8_t call_scope_ = 0;
  std::optional<std::uint8_t> registers_scope_;
  std::map<std::tuple<std::size_t, LinkAddr, std::string>, std::uint32_t> groups_;
  std::map<std::string, Stem> stems_;
};

}  // namespace sdt
