// Records that a recording can take as they are: each holds only numbers that were read, in the
// order in which it keeps them. Passing these on in bulk costs a fraction of making Events of them.
#pragma once

#include <cstdint>
#include <vector>

#include "query/event.h"

namespace sdt {

class Planner;

// What the plain records of one site look like.
struct PlainForm {
  std::uint64_t first_word = UINT64_MAX;  // which no record has
  std::uint64_t tags = 0;                 // the third word, if it has values
  QuestionId question{};
};

// Appends those of the sites that are new to `forms`, which is indexed by site.
void update_plain_forms(const Planner& planner, std::vector<PlainForm>& forms);

}  // namespace sdt
