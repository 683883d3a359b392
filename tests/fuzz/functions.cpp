// Any bytes as an ELF file: its functions, unwind tables, code and jump tables, through to sites.
#include <sys/mman.h>

#include <cstdlib>

#include "catalog/selector.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace sdt;
  UniqueFd fd(::memfd_create("input", MFD_CLOEXEC));
  if (!write_all(fd.get(), as_text({data, size}))) std::abort();
  try {
    const Module module{.file = std::make_shared<const ElfFile>(std::move(fd), "input")};
    Selector(parse_descriptions({"::*", ":*i*:"})).for_each(module, [&](Site&& site) {
      if (!site.problem && (!site.offset || raw(*site.offset) >= size)) std::abort();
    });
  } catch (const Error&) {  // refusing is right
  }
  return 0;
}
