// The words of a command line, for commands that run the user's compiler.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sdt {

using Words = std::vector<std::string>;

void append_words(Words& words, const Words& more);

// Splits a variable such as CFLAGS as a shell would, by blanks, quotes and backslashes. Nothing in
// it is expanded or run.
Words split_words(std::string_view text);

// For exec: points into `words`, and ends in null.
std::vector<char*> argv_of(const Words& words);

}  // namespace sdt
