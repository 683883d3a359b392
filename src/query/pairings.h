// Which starts and ends of a question belong together.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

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

// Frames pair the entries of functions with the returns of the same functions, and nothing else.
bool pairs_calls(const Question& question);

class Pairings {
 public:
  // Takes its scopes from the run's `scope_count`.
  Pairings(const Question& question, std::size_t& scope_count);

  // For Question::pairs. `file` tells the functions of different files apart.
  Pairing of(const Site& site, std::size_t file);

  // For Question::pairs_by_name(): a site is half of a pair once its other half has been noted.
  void note(const Site& site);
  std::optional<std::pair<Role, Pairing>> by_name(const Site& site, std::size_t file);

 private:
  struct Stem {
    bool has_start = false;
    bool has_end = false;
    std::optional<std::uint8_t> scope;
  };

  std::size_t& scope_count_;
  std::uint8_t scope_ = 0;
  bool by_frame_ = false;
  std::map<std::tuple<std::size_t, LinkAddr, std::string>, std::uint32_t> groups_;
  std::map<std::string, Stem> stems_;
};

}  // namespace sdt
