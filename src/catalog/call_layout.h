// Where a function's arguments and result are, by the convention and the evidence together.
#pragma once

#include <string_view>
#include <vector>

#include "catalog/call_facts.h"

namespace sdt {

struct SettledPlace {
  CallPlace place;
  std::string_view doubt;  // why the place is unknown
};

struct CallLayout {
  SettledPlace result;
  std::vector<SettledPlace> arguments;
};

// The prototype of `facts` must be there, and may have more parameters than there are sightings.
// Of all the layouts that agree with the sightings, it takes those with the fewest surprises, and
// gives a value a place only if they all give it the same.
CallLayout lay_out_call(const CallFacts& facts);

}  // namespace sdt
