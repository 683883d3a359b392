// A unit with over a megabyte of DWARF, most of it the library's types, as in a large C++ program.
#include <map>
#include <regex>
#include <string>

std::size_t count_words(const std::string& text, std::map<std::string, int>& counts) {
  const std::regex word("\\w+");
  for (std::sregex_iterator each(text.begin(), text.end(), word), end; each != end; ++each)
    ++counts[each->str()];
  return counts.size();
}
