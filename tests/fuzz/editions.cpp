// The stored formats of editions, and the ELF edits that carry them.
#include <string>

#include "edition/archive.h"
#include "edition/cpu_editions.h"
#include "edition/twin.h"

namespace {

template <typename Step>
void attempt(const Step& step) {
  try {
    step();
  } catch (const sdt::Error&) {
    // Refusing is right; crashing is not.
  }
}

void use_file(const sdt::ElfImage& file) {
  attempt([&] { return sdt::Twin(file).switched_to(SDT_TWIN_INSTRUMENTED); });
  attempt([&] { return sdt::make_twin(file, sdt::find_call_sites(file, {"hook"}).sites); });
  attempt([&] { return file.stripped(); });
  attempt([&] {
    const sdt::CpuEditions editions(file);
    editions.verify();
    return editions.extract(editions.store().editions.size() - 1);
  });
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view input = sdt::as_text({data, size});
  attempt([&] { use_file(sdt::ElfImage(input, "input")); });
  attempt([&] { sdt::archive_members(input, "input"); });
  // Sealed here, since a fuzzer cannot guess a checksum.
  attempt([&] { sdt::EditionStore::parse(sdt::seal("SDT-CPUS", input), "input"); });
  attempt([&] { sdt::check_patch(sdt::seal("SDT-DIFF", input), {}); });
  return 0;
}
