#include "elf/demangle.h"

#include <algorithm>
#include <csetjmp>
#include <optional>

#include "base/text.h"

#define HAVE_DECL_BASENAME 1  // or its header declares one that glibc's clashes with
#include <libiberty/demangle.h>

namespace sdt {
namespace {

// A mangled name can refer to its own parts, and so double its text with every few bytes.
class BoundedDemangler {
 public:
  static constexpr std::size_t kLongestText = 64 << 10;

  // False if `name` is not valid, or its text is too long.
  bool run(decltype(&rust_demangle_callback) demangler, const char* name, int options) {
    // These allocate nothing that lasts while they print, so they can be left at any point.
    if (setjmp(too_long_) != 0) return false;
    return demangler(name, options, &take, this) != 0;
  }

  std::string text;

 private:
  static void take(const char* piece, std::size_t size, void* context) {
    auto& self = *static_cast<BoundedDemangler*>(context);
    if (self.text.size() + size > kLongestText) std::longjmp(self.too_long_, 1);
    self.text.append(piece, size);
  }

  std::jmp_buf too_long_{};
};

std::optional<std::string> demangled_by(decltype(&rust_demangle_callback) demangler,
                                        std::string_view name, int options) {
  BoundedDemangler bounded;
  if (!bounded.run(demangler, std::string(name).c_str(), options)) return std::nullopt;
  return std::move(bounded.text);
}

}  // namespace

std::string demangle(std::string_view name) {
  if (!name.starts_with("_Z") && !name.starts_with("_R")) return std::string(name);
  const auto demangler = name[1] == 'Z' ? cplus_demangle_v3_callback : rust_demangle_callback;
  return demangled_by(demangler, name, DMGL_PARAMS).value_or(std::string(name));
}

std::string short_function_name(std::string_view name) {
  if (!name.starts_with("_Z") && !name.starts_with("_R")) return std::string(name);
  if (auto path = demangled_by(rust_demangle_callback, name, 0)) return std::move(*path);
  const std::size_t suffix = std::min(name.find('.'), name.size());
  auto text = demangled_by(cplus_demangle_v3_callback, name.substr(0, suffix), 0);
  if (!text) return std::string(name);
  for (std::size_t tag = 0; (tag = text->find("[abi:")) != std::string::npos;) {
    text->erase(tag, text->find(']', tag) - tag + 1);
  }
  std::string_view bare = *text;
  consume(bare, "(anonymous namespace)::");
  return std::string(bare).append(name.substr(suffix));
}

std::string_view without_template_arguments(std::string_view short_name) {
  int depth = 0;
  for (std::size_t i = short_name.size(); short_name.ends_with('>') && i-- > 0;) {
    depth += (short_name[i] == '>' ? 1 : 0) - (short_name[i] == '<' ? 1 : 0);
    if (depth != 0) continue;
    std::string_view stem = trim(short_name.substr(0, i));
    if (stem.ends_with("::")) stem.remove_suffix(2);
    return stem.empty() || stem.ends_with("operator") ? short_name : stem;
  }
  return short_name;
}

std::string_view copied_function(std::string_view name) {
  std::string_view original = name;
  for (;;) {
    const std::size_t number = original.rfind('.');
    if (number == std::string_view::npos || !parse_unsigned(original.substr(number + 1))) break;
    const std::string_view stem = original.substr(0, number);
    const std::string_view kind = stem.substr(stem.rfind('.') + 1);
    if (kind == "part" || kind == "cold") return {};
    if (kind.size() == stem.size() ||
        (kind != "isra" && kind != "constprop" && kind != "lto_priv" && kind != "specialized" &&
         kind != "llvm")) {
      break;
    }
    original = stem.substr(0, stem.size() - kind.size() - 1);
  }
  return original.size() < name.size() ? original : std::string_view();
}

}  // namespace sdt
