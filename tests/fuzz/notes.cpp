// Any bytes as an ELF file: its markers, argument notes and switches, through to uprobe_events.
#include <sys/mman.h>

#include <cstdlib>

#include "catalog/selector.h"
#include "tracefs/event_plan.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace sdt;
  UniqueFd fd(::memfd_create("input", MFD_CLOEXEC));
  if (!write_all(fd.get(), as_text({data, size}))) std::abort();
  try {
    ModuleSites selected{{.file = std::make_shared<const ElfFile>(std::move(fd), "input")}};
    const ElfFile& file = *selected.module.file;
    Selector({}, Selector::Switches::include).for_each(selected.module, [&](Site&& site) {
      if (site.problem || site.kind != SiteKind::marker) return;
      if (!starts_with_marker_nop(file.machine(), file.bytes(*site.offset, 4))) std::abort();
      selected.sites.push_back(std::move(site));
    });
    for (const UprobeEvent& event : plan_events({selected}, std::nullopt).events) {
      if (!is_event_name(event.name.group) || !is_event_name(event.name.event)) std::abort();
      for (const std::string& line : event.lines) {
        if (line.find_first_of("\n#") != std::string::npos) std::abort();
      }
    }
  } catch (const Error&) {  // refusing is right
  }
  return 0;
}
