#include "report/flame_graph.h"

namespace sdt {

// Names go into the page only as textContent.
const std::string_view kFlameScript = R"js(
"use strict";
const svg = document.documentElement;
const width = svg.viewBox.baseVal.width;
const [top_, row, character, thinnest] =
  ["top", "row", "character", "thinnest"].map((name) => Number(svg.dataset[name]));
const frames = document.getElementById("data").textContent.split("\n").slice(0, -1).map((line) => {
  const [depth, start, weight, hue, name] = line.split("\t");
  return {depth: Number(depth), start: Number(start), weight: Number(weight), hue, name};
});
const path = [];
for (const frame of frames) {
  frame.caller = path[frame.depth - 1];
  path[frame.depth] = frame;
}
let focus_ = frames[0];
let matches = [];
let visited = 0;

function add(parent, tag, attributes, text = "", space = svg.namespaceURI) {
  const element = parent.appendChild(document.createElementNS(space, tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return element;
}

function amount(weight) {
  const share = `${(100 * weight / frames[0].weight).toPrecision(3)}%`;
  if (svg.dataset.unit !== "ns") return `${weight} ${svg.dataset.unit}, ${share}`;
  const [size, unit] = [[1e9, "s"], [1e6, "ms"], [1e3, "us"]].find(([size]) => weight >= size) ?? [1, "ns"];
  return `${Number((weight / size).toPrecision(3))}${unit}, ${share}`;
}

function drawFrame(canvas, frame, x, size) {
  const y = top_ + row * frame.depth;
  const group = add(canvas, "g", {transform: `translate(${x} ${y})`, cursor: "pointer"});
  const fill = frame.isMatch ? "hsl(285,90%,72%)" : `hsl(${frame.hue},85%,68%)`;
  const room = Math.floor((size - 4) / character);
  add(group, "title", {}, `${frame.name}: ${amount(frame.weight)}`);
  add(group, "rect", {width: size, height: row - 1, fill});
  add(group, "text", {x: 3, y: 12},
      frame.name.length <= room ? frame.name : room < 3 ? "" : frame.name.slice(0, room - 1) + "…");
  group.onclick = () => zoom(frame);
}

// A match is drawn however thin it is, and above its neighbours.
function draw() {
  const canvas = document.getElementById("frames");
  const scale = width / focus_.weight;
  const thin = new Map();
  canvas.replaceChildren();
  for (let frame = focus_; frame; frame = frame.caller) drawFrame(canvas, frame, 0, width);
  for (let i = frames.indexOf(focus_) + 1; frames[i]?.depth > focus_.depth; ++i) {
    const frame = frames[i];
    const x = (frame.start - focus_.start) * scale;
    const size = frame.weight * scale;
    if (frame.isMatch && size < 3) thin.set(`${frame.depth} ${Math.round(x)}`, [frame, x]);
    else if (size >= thinnest) drawFrame(canvas, frame, x, size);
  }
  for (const [frame, x] of thin.values()) drawFrame(canvas, frame, Math.min(x, width - 3), 3);
}

function zoom(frame) {
  if (frame.weight > 0) focus_ = frame;
  draw();
}

function search(text) {
  let weight = 0;
  for (const frame of frames) {
    frame.isMatch = text !== "" && frame.name.toLowerCase().includes(text.toLowerCase());
    frame.isCovered = frame.isMatch || frame.caller?.isCovered;
    if (frame.isMatch && !frame.caller?.isCovered) weight += frame.weight;
  }
  matches = frames.filter((frame) => frame.isMatch).sort((a, b) => b.weight - a.weight);
  visited = 0;
  document.getElementById("status").textContent = text === ""
    ? "Click a frame to zoom, and the top one to go back."
    : `${matches.length} found: ${amount(weight)}. Enter zooms to each in turn.`;
  draw();
}

const box = add(add(svg, "foreignObject", {x: width - 244, y: 28, width: 244, height: 28}), "input",
                {placeholder: "Search", type: "search", style: "width: 240px"}, "",
                "http://www.w3.org/1999/xhtml");
box.oninput = () => search(box.value);
box.onkeydown = (event) => {
  if (event.key === "Enter" && matches.length > 0) zoom(matches[visited++ % matches.length]);
};
if (frames[0].weight > 0) search("");
)js";

}  // namespace sdt
