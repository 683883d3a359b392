#include "edition/twin.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "edition/envelope.h"

namespace sdt {
namespace {

using namespace std::string_view_literals;

// One instruction for one, so that a thread is on an instruction boundary in both editions.
std::string plain_instruction(const CallSite& site) {
  static constexpr std::array kNops = {""sv,
                                       "\x90"sv,
                                       "\x66\x90"sv,
                                       "\x0f\x1f\x00"sv,
                                       "\x0f\x1f\x40\x00"sv,
                                       "\x0f\x1f\x44\x00\x00"sv,
                                       "\x66\x0f\x1f\x44\x00\x00"sv,
                                       "\x0f\x1f\x80\x00\x00\x00\x00"sv};
  if (site.is_tail_call) return "\xc3" + std::string(kNops.at(site.size - 1));
  return std::string(kNops.at(site.size));
}

bool segment_holds(const Elf64_Phdr& segment, std::uint64_t start, std::uint64_t end) {
  return segment.p_type == PT_LOAD && start >= segment.p_vaddr && start <= end &&
         end - segment.p_vaddr <= segment.p_filesz;
}

bool is_marked(const Elf64_Phdr& segment) {
  return segment.p_type == PT_LOAD && (segment.p_flags & SDT_TWIN_SEGMENT_FLAG) != 0;
}

bool has_text_relocations(const ElfImage& file) {
  const auto dynamic = file.find(".dynamic");
  if (!dynamic) return false;
  const auto entries = records_in<Elf64_Dyn>(file.content(*dynamic));
  return std::any_of(entries.begin(), entries.end(), [](const Elf64_Dyn& entry) {
    return entry.d_tag == DT_TEXTREL ||
           (entry.d_tag == DT_FLAGS && (entry.d_un.d_val & DF_TEXTREL) != 0);
  });
}

// The one segment that a swap maps anew.
std::size_t code_segment(const ElfImage& file, const std::vector<CallSite>& sites) {
  if (has_text_relocations(file)) {
    throw Error({.subject = file.path(),
                 .cause = "has text relocations, which a swap would undo",
                 .remedy = "compile it with -fPIC"});
  }
  for (std::size_t i = 0; i < file.segments().size(); ++i) {
    const Elf64_Phdr& segment = file.segments()[i];
    const auto is_inside = [&](const CallSite& site) {
      return segment_holds(segment, raw(site.address), raw(site.address) + site.size) &&
             raw(site.offset) - segment.p_offset == raw(site.address) - segment.p_vaddr;
    };
    if ((segment.p_flags & (PF_R | PF_W | PF_X)) == (PF_R | PF_X) &&
        (segment.p_vaddr - segment.p_offset) % SDT_TWIN_PAGE == 0 &&
        std::all_of(sites.begin(), sites.end(), is_inside)) {
      return i;
    }
  }
  throw Error({.subject = file.path(),
               .cause = "its calls do not lie in one read-only code segment",
               .remedy = "link it with the linker's default layout"});
}

// `stored` and `in_place` are as they will be in the file.
std::string twin_section(sdt_twin_header header, std::string_view in_place,
                         std::string_view stored) {
  header.in_place_checksum = checksum(in_place);
  header.stored_checksum = checksum(stored);
  std::string section(record_bytes(header));
  section.resize(SDT_TWIN_PAGE);
  header.checksum = sdt_twin_page_checksum(&crc_table(), section.data());
  store_record(section, 0, header);
  return section.append(stored);
}

}  // namespace

std::string make_twin(const ElfImage& file, const std::vector<CallSite>& sites) {
  const std::size_t segment_index = code_segment(file, sites);
  Elf64_Phdr segment = file.segments()[segment_index];
  const auto offset_of = [&](std::uint64_t address) {
    return address - segment.p_vaddr + segment.p_offset;
  };

  sdt_twin_header header{.version = SDT_TWIN_VERSION,
                         .code_start = raw(sites.front().address),
                         .code_end = raw(sites.back().address) + sites.back().size,
                         .witness = raw(sites.back().address),
                         .calls = static_cast<std::uint32_t>(sites.size()),
                         .in_place = SDT_TWIN_PLAIN};
  std::memcpy(header.magic, SDT_TWIN_MAGIC, sizeof header.magic);
  for (std::size_t i = 0; i < file.sections().size(); ++i) {
    const std::uint64_t start = file.sections()[i].sh_addr;
    const std::uint64_t end = start + file.sections()[i].sh_size;
    if (!file.holds_code(i) || !segment_holds(segment, start, end)) continue;
    header.code_start = std::min(header.code_start, start);
    header.code_end = std::max(header.code_end, end);
  }

  std::string image = file.with_section(SDT_TWIN_SECTION, SDT_TWIN_PAGE);
  segment.p_flags |= SDT_TWIN_SEGMENT_FLAG;
  store_record(image, file.header().e_phoff + segment_index * sizeof segment, segment);
  std::string stored =
      image.substr(offset_of(sdt_twin_first_page(&header)), sdt_twin_size(&header));
  stored.resize(sdt_twin_size(&header));
  for (const CallSite& site : sites) {
    image.replace(raw(site.offset), site.size, plain_instruction(site));
  }
  // The first byte of a call can be a prefix that the NOP has too.
  while (image[offset_of(header.witness)] == file.bytes()[offset_of(header.witness)]) {
    ++header.witness;
  }
  header.witness_bytes[SDT_TWIN_PLAIN] = image[offset_of(header.witness)];
  header.witness_bytes[SDT_TWIN_INSTRUMENTED] = file.bytes()[offset_of(header.witness)];

  const auto code = std::string_view(image).substr(offset_of(header.code_start),
                                                   header.code_end - header.code_start);
  const ElfImage plain(image, file.path());
  return plain.with_content(plain.sections().size() - 1, twin_section(header, code, stored));
}

bool Twin::is_in(const ElfImage& file) {
  return file.find(SDT_TWIN_SECTION) ||
         std::any_of(file.segments().begin(), file.segments().end(), is_marked);
}

std::vector<std::string> Twin::edition_names() {
  return {sdt_twin_name(SDT_TWIN_PLAIN), sdt_twin_name(SDT_TWIN_INSTRUMENTED)};
}

Twin::Twin(const ElfImage& file) : file_(file) {
  const auto section = file.find(SDT_TWIN_SECTION);
  if (!section) {
    throw Error(
        {.subject = file.path(),
         .cause =
             "was a twin, but a strip removed its other edition (section " SDT_TWIN_SECTION ")",
         .remedy = "make the twin again, then use GNU strip or --keep-section=" SDT_TWIN_SECTION});
  }
  section_ = *section;
  const std::string_view content = file.content(section_);
  const StoredPart where{file.path(), "its stored edition"};
  if (content.size() < SDT_TWIN_PAGE) throw where.damaged();
  const auto verdict = sdt_twin_read_header(&crc_table(), content.data(), content.size(), &header_);
  if (verdict == SDT_TWIN_NEWER) throw where.too_new(header_.version);
  const auto segment = std::find_if(file.segments().begin(), file.segments().end(), is_marked);
  if (verdict != SDT_TWIN_SOUND || segment == file.segments().end() ||
      !segment_holds(*segment, header_.code_start, header_.code_end) ||
      checksum(content.substr(SDT_TWIN_PAGE)) != header_.stored_checksum) {
    throw where.damaged();
  }
  code_offset_ = header_.code_start - segment->p_vaddr + segment->p_offset;
  const auto code = file.bytes().substr(code_offset_, header_.code_end - header_.code_start);
  if (checksum(code) != header_.in_place_checksum) {
    throw file.damaged("its code changed after the twin was made");
  }
}

bool Twin::can_be_mapped() const {
  return file_.sections()[section_].sh_offset % SDT_TWIN_PAGE == 0;
}

std::string Twin::switched_to(std::size_t edition) const {
  std::string image(file_.bytes());
  std::string stored(file_.content(section_).substr(SDT_TWIN_PAGE));
  const auto size = header_.code_end - header_.code_start;
  char* const code = image.data() + code_offset_;
  if (edition != header_.in_place) {
    std::swap_ranges(code, code + size, stored.data() + header_.code_start % SDT_TWIN_PAGE);
  }
  sdt_twin_header header = header_;
  header.in_place = edition;
  return ElfImage(image, file_.path())
      .with_content(section_, twin_section(header, {code, size}, stored));
}

}  // namespace sdt
