#include "report/flame_graph.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "report/values.h"

namespace sdt {
namespace {

// The script reads these from the file.
constexpr double kWidth = 1200;
constexpr double kTop = 60;
constexpr double kRow = 17;
constexpr double kCharacter = 7.3;
constexpr double kThinnest = 0.5;

std::string xml_text(std::string_view text) {
  constexpr std::pair<std::string_view, std::string_view> kEscapes[] = {
      {"&", "&amp;"},   {"<", "&lt;"},        {">", "&gt;"},
      {"\"", "&quot;"}, {"\uFFFE", "\uFFFD"}, {"\uFFFF", "\uFFFD"}};
  const std::string safe = printable(text);
  std::string escaped;
  for (std::string_view rest = safe; !rest.empty();) {
    const auto* found =
        std::find_if(std::begin(kEscapes), std::end(kEscapes),
                     [&](const auto& each) { return rest.starts_with(each.first); });
    const bool is_plain = found == std::end(kEscapes);
    escaped += is_plain ? rest.substr(0, 1) : found->second;
    rest.remove_prefix(is_plain ? 1 : found->first.size());
  }
  return escaped;
}

unsigned hue_of(std::string_view name) {
  unsigned hash = 0;
  for (const char byte : name) hash = hash * 31 + static_cast<unsigned char>(byte);
  return 8 + hash % 42;
}

// As much as fits.
std::string label_for(const std::string& name, double width) {
  const double room = (width - 4) / kCharacter;
  if (static_cast<double>(name.size()) <= room) return name;
  if (room < 3) return {};
  auto size = static_cast<std::size_t>(room) - 1;
  while (size > 0 && (name[size] & 0xc0) == 0x80) --size;
  return name.substr(0, size) + "…";
}

}  // namespace

void FlameGraph::add(std::span<const std::string> path, double weight) {
  std::uint32_t at = 0;
  frames_[at].weight += weight;
  for (const std::string& name : path) {
    if (is_full() && !frames_[at].callees.contains(name)) return;
    at = frames_[at].callees.try_emplace(name, frames_.size()).first->second;
    if (at == frames_.size()) frames_.emplace_back();
    frames_[at].weight += weight;
  }
}

// Each before its callees.
std::vector<FlameGraph::Placed> FlameGraph::lay_out() const {
  std::vector<Placed> placed;
  std::vector<std::pair<std::uint32_t, Placed>> waiting = {{0, {"all", 0, 0, frames_[0].weight}}};
  while (!waiting.empty()) {
    const auto [index, frame] = waiting.back();
    waiting.pop_back();
    placed.push_back(frame);
    double start = frame.start;
    for (const auto& [name, callee] : frames_[index].callees) {
      const double weight = frames_[callee].weight;
      waiting.push_back(
          {callee, {name, frame.depth + 1, std::exchange(start, start + weight), weight}});
    }
  }
  return placed;
}

void FlameGraph::draw(Output& output, const Placed& frame) const {
  const double total = frames_[0].weight;
  const double width = kWidth * frame.weight / total;
  if (!(width >= kThinnest)) return;
  const std::string amount =
      unit_ == "ns" ? duration_text(frame.weight) : fmt::format("{:.15g} {}", frame.weight, unit_);
  output.write(fmt::format(
      R"svg(<g transform="translate({:.1f} {})"><title>{}: {}, {:.2f}%</title><rect width="{:.1f}" height="{}" fill="hsl({},85%,68%)"/><text x="3" y="12">{}</text></g>{})svg",
      kWidth * frame.start / total, kTop + kRow * frame.depth, xml_text(frame.name),
      xml_text(amount), 100 * frame.weight / total, width, kRow - 1, hue_of(frame.name),
      xml_text(label_for(printable(frame.name), width)), '\n'));
}

void FlameGraph::write(Output& output) const {
  const std::vector<Placed> frames = lay_out();
  const auto deepest =
      std::max_element(frames.begin(), frames.end(),
                       [](const Placed& a, const Placed& b) { return a.depth < b.depth; });
  output.write(fmt::format(
      R"svg(<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}"
 font-family="monospace" font-size="12"
 data-top="{2}" data-row="{3}" data-character="{4}" data-thinnest="{5}" data-unit="{6}">
<rect width="100%" height="100%" fill="white"/>
<text x="4" y="22" font-size="16">{7}</text>
<text id="status" x="4" y="48"></text>
<g id="frames">
)svg",
      kWidth, kTop + kRow * (deepest->depth + 1) + 4, kTop, kRow, kCharacter, kThinnest,
      xml_text(unit_), xml_text(title_)));
  for (const Placed& frame : frames) draw(output, frame);
  // A line for every frame, also those that are too thin to be drawn.
  output.write("</g>\n<metadata id=\"data\">");
  for (const auto& [name, depth, start, weight] : frames) {
    output.write(
        fmt::format("{}\t{}\t{}\t{}\t{}\n", depth, start, weight, hue_of(name), xml_text(name)));
  }
  output.write(fmt::format("</metadata>\n<script><![CDATA[{}]]></script>\n</svg>\n", kFlameScript));
  output.flush();
}

}  // namespace sdt
