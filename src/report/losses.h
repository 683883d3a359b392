// The kinds of loss, by the names that outputs give them.
#pragma once

#include <cstdint>
#include <string_view>

#include "query/totals.h"

namespace sdt {

struct LossKind {
  std::uint64_t Losses::*count;
  std::string_view reason;  // in JSON and Prometheus
  std::string_view noun;    // a message is "3 NOUNs EXPLANATION"
  std::string_view explanation;
  bool is_urgent = false;  // worth a message while the run goes on
};

constexpr LossKind kLossKinds[] = {
    {&Losses::events, "buffer_full", "event", "lost because the buffer was full", true},
    {&Losses::table_full, "table_full", "hit", "left out because the table of keys was full", true},
    {&Losses::starts_full, "starts_full", "start", "dropped because too many were open at once",
     true},
    {&Losses::unreadable, "unreadable", "hit",
     "had an unreadable value: its test was false, or it is in no histogram or pair"},
    {&Losses::unended, "unended", "start", "never ended"},
    {&Losses::unstarted, "unstarted", "end", "had no start"},
    {&Losses::threads_full, "threads_full", "hit",
     "lost because more threads were alive than there are buffers", true},
    {&Losses::cut_strings, "cut_strings", "hit",
     "had a string that was cut before the filter or --match could decide"},
    {&Losses::tail_calls, "tail_call", "call",
     "left out because of a tail call that cannot be followed, as one through a pointer"},
    {&Losses::inlined, "inlined", "call",
     "left out for being inlined, which leaves no return to pair with"},
};

}  // namespace sdt
