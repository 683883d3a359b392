#include "edition/patch.h"

#include <fmt/format.h>
#include <zstd.h>

#include <algorithm>
#include <bit>
#include <memory>

namespace sdt {
namespace {

constexpr std::string_view kPatchMagic = "SDT-DIFF";
constexpr std::string_view kObjectMagic = "SDT-OBJT";

// The best level packs a few megabytes a second, which is too slow for a large program.
int compression_level(std::size_t size) { return size <= (8 << 20) ? 19 : 9; }

std::string compress(std::string_view content, std::string_view reference, int level) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                     ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  const int window_log = std::clamp<int>(std::bit_width(content.size() + reference.size()), 10, 31);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, level);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_windowLog, window_log);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_enableLongDistanceMatching, window_log > 23);
  ZSTD_CCtx_refPrefix(context.get(), reference.data(), reference.size());
  std::string frame(ZSTD_compressBound(content.size()), '\0');
  const auto size =
      ZSTD_compress2(context.get(), frame.data(), frame.size(), content.data(), content.size());
  if (ZSTD_isError(size) != 0) {
    throw Error({.cause = fmt::format("cannot compress an edition: {}", ZSTD_getErrorName(size))});
  }
  frame.resize(size);
  return frame;
}

std::string decompress(std::string_view frame, std::string_view reference,
                       const StoredPart& where) {
  // A block takes at least four bytes, so a small frame cannot make us reserve much.
  const auto size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size > kLargestEdition || size > frame.size() / 4 * ZSTD_BLOCKSIZE_MAX) throw where.damaged();
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                     ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_DCtx_refPrefix(context.get(), reference.data(), reference.size());
  std::string content(size, '\0');
  if (ZSTD_decompressDCtx(context.get(), content.data(), size, frame.data(), frame.size()) !=
      size) {
    throw where.damaged();
  }
  return content;
}

// What the first layer refers to.
std::string loaded_sections(const ElfImage& image) {
  std::vector<std::pair<std::uint64_t, std::string_view>> parts;
  for (std::size_t i = 0; i < image.sections().size(); ++i) {
    const Elf64_Shdr& section = image.sections()[i];
    if ((section.sh_flags & SHF_ALLOC) != 0) parts.emplace_back(section.sh_addr, image.content(i));
  }
  std::sort(parts.begin(), parts.end());
  std::string joined;
  for (const auto& part : parts) joined += part.second;
  return joined;
}

// What the second layer refers to and yields: the ELF header, then all that is not loaded.
std::string unloaded_bytes(const ElfImage& image) {
  return std::string(record_bytes(image.header()))
      .append(image.bytes().substr(image.loaded_size()));
}

struct Layer {
  std::uint32_t reference_checksum = 0;
  std::string_view frame;
};

void append_layer(std::string& body, std::string_view content, std::string_view reference) {
  const std::string frame = compress(content, reference, compression_level(content.size()));
  append_number(body, checksum(reference), 4);
  append_number(body, frame.size(), 8);
  body += frame;
}

std::pair<Layer, Layer> read_layers(std::string_view patch, const StoredPart& where) {
  ByteReader sealed(as_bytes(patch));
  ByteReader reader(as_bytes(unseal(kPatchMagic, sealed, where)));
  std::pair<Layer, Layer> layers;
  for (Layer* layer : {&layers.first, &layers.second}) {
    layer->reference_checksum = reader.number(4);
    layer->frame = as_text(reader.take(reader.number(8)));
  }
  if (!reader.ok() || !reader.at_end() || !sealed.at_end()) throw where.damaged();
  return layers;
}

std::string checked_reference(const ElfImage& from, const Layer& layer) {
  std::string reference = loaded_sections(from);
  if (checksum(reference) == layer.reference_checksum) return reference;
  throw Error({.subject = from.path(),
               .cause = "its code or data changed after its editions were made, so they no longer "
                        "apply (damage, or a tool such as patchelf or chrpath)",
               .remedy = "build it again, and set its run path when linking"});
}

}  // namespace

std::string make_patch(const ElfImage& from, const ElfImage& to) {
  if (std::max(from.bytes().size(), to.bytes().size()) > kLargestEdition) {
    throw Error({.subject = to.path(),
                 .cause = "is larger than 1 GiB, the limit for an edition",
                 .remedy = "build it with less debug information"});
  }
  std::string body;
  append_layer(body, to.stripped(), loaded_sections(from));
  append_layer(body, unloaded_bytes(to), unloaded_bytes(from));
  return seal(kPatchMagic, body);
}

void check_patch(std::string_view patch, const StoredPart& where) { read_layers(patch, where); }

void check_patch_applies(const ElfImage& from, std::string_view patch, const StoredPart& where) {
  checked_reference(from, read_layers(patch, where).first);
}

Patched apply_patch(const ElfImage& from, std::string_view patch, const StoredPart& where) {
  const auto [code, symbols] = read_layers(patch, where);
  std::string image = decompress(code.frame, checked_reference(from, code), where);
  const std::string reference = unloaded_bytes(from);
  if (checksum(reference) != symbols.reference_checksum) return {std::move(image), true};

  const std::string unloaded = decompress(symbols.frame, reference, where);
  if (unloaded.size() < sizeof(Elf64_Ehdr)) throw where.damaged();
  image.resize(ElfImage(image, from.path()).loaded_size());
  image.replace(0, sizeof(Elf64_Ehdr), unloaded, 0, sizeof(Elf64_Ehdr));
  image.append(unloaded, sizeof(Elf64_Ehdr));
  return {std::move(image), false};
}

std::string pack_object(std::string_view object) {
  return seal(kObjectMagic, compress(object, {}, ZSTD_CLEVEL_DEFAULT));
}

std::string unpack_object(std::string_view packed, const StoredPart& where) {
  ByteReader reader(as_bytes(packed));
  return decompress(unseal(kObjectMagic, reader, where), {}, where);
}

}  // namespace sdt
