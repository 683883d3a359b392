#include "base/tooling.h"

#include <cctype>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "base/error.h"

namespace sdt {

void append_words(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

Words split_words(std::string_view text) {
  Words words;
  bool in_word = false;
  char quote = '\0';
  const auto word = [&]() -> std::string& {
    if (!std::exchange(in_word, true)) words.emplace_back();
    return words.back();
  };
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\\' && quote != '\'' && i + 1 < text.size()) {
      if (text[++i] != '\n') word() += text[i];
    } else if (quote != '\0' && c == quote) {
      quote = '\0';
    } else if (quote == '\0' && (c == '\'' || c == '"')) {
      quote = c;
      word();
    } else if (quote == '\0' && std::isspace(static_cast<unsigned char>(c)) != 0) {
      in_word = false;
    } else {
      word() += c;
    }
  }
  return words;
}

WorkDirectory::WorkDirectory() {
  const char* parent = std::getenv("TMPDIR");
  path_ = std::string(parent != nullptr && *parent != '\0' ? parent : "/tmp") + "/sdt-XXXXXX";
  if (::mkdtemp(path_.data()) != nullptr) return;
  throw system_error(path_, "create a directory", errno, "set TMPDIR to a writable one");
}

WorkDirectory::~WorkDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace sdt
