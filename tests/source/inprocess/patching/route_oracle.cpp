#include "route_oracle.h"

#include <algorithm>
#include <cstring>

#include "arch/x86_64/code/decoding.h"

namespace sdt::test {
namespace {

using namespace inprocess;
using namespace std::string_view_literals;

constexpr std::uint64_t kModuleSize = 1 << 20;
constexpr std::size_t kLongestCode = 400;
constexpr std::size_t kEventsPerWalk = 12;
constexpr int kStepsPerWalk = 1000;
constexpr std::string_view kSwitch = "\x66\x2e\x0f\x1f\x84\x0f\x1f\x44\x00\x00"sv;

// The markers come first.
constexpr std::size_t kMarkerKinds = 5;
constexpr std::string_view kCommonInstructions[] = {"\x90",
                                                    "\x90",
                                                    "\x90",
                                                    "\x90",
                                                    "\x0f\x1f\x44\x00\x00"sv,
                                                    kSwitch,
                                                    "\x90",
                                                    "\x0f\x1f\x00"sv,
                                                    "\x0f\x1f\x40\x00"sv,
                                                    "\xc3",
                                                    "\xc9",
                                                    "\x5b",
                                                    "\x31\xc0",
                                                    "\x89\x07",
                                                    "\xff\xd0",
                                                    "\xff\xe0",
                                                    "\x0f\x05",
                                                    "\x48\x89\xdf",
                                                    "\xf3\x0f\x1e\xfa",
                                                    "\xb8\x01\x00\x00\x00"sv,
                                                    "\x8b\x05\x00\x20\x00\x00"sv,
                                                    "\x83\x3d\x00\x20\x00\x00\x07"sv,
                                                    "\x74\x00"sv,
                                                    "\xe3\x00"sv,
                                                    "\xeb\x00"sv,
                                                    "\x0f\x85\x00\x00\x00\x00"sv,
                                                    "\xe8\x00\x00\x00\x00"sv,
                                                    "\xe9\x00\x00\x00\x00"sv};

bool has_direct_target(const Instruction& instruction) {
  return instruction.is_direct_jump() || instruction.flow == Flow::call;
}

std::vector<Instruction> instructions_of(const MadeUpCode& code) {
  std::vector<Instruction> all;
  for (std::size_t at = 0; at < code.bytes.size(); at += all.back().length) {
    all.push_back(*decode_instruction(Bytes(code.bytes).subspan(at), LinkAddr{code.address + at}));
  }
  return all;
}

// Sends each branch to some instruction, if its distance has room for that, or else to the next.
void aim_branches(MadeUpCode& code, Bytes input) {
  const std::vector<Instruction> all = instructions_of(code);
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!has_direct_target(all[i])) continue;
    auto distance =
        static_cast<std::int32_t>(all[input[i % input.size()] % all.size()].address - all[i].end());
    const std::size_t size = all[i].length < 5 ? 1 : 4;
    if (size == 1 && distance != static_cast<std::int8_t>(distance)) distance = 0;
    std::memcpy(&code.bytes[raw(all[i].end()) - code.address - size], &distance, size);
  }
}

// A process: the code, and whatever was mapped for it.
class Process {
 public:
  explicit Process(const MadeUpCode& code) : code_(code) { write(code.address, code.bytes); }

  void write(std::uint64_t address, Bytes bytes) {
    for (const std::uint8_t byte : bytes) memory_[address++] = byte;
  }

  [[nodiscard]] MachineCode read(std::uint64_t address, std::size_t size) const {
    MachineCode bytes;
    for (auto at = memory_.find(address);
         at != memory_.end() && bytes.size() < size && at->first == address + bytes.size(); ++at) {
      bytes.push_back(at->second);
    }
    return bytes;
  }

  // Passing such an address is a hit of that marker.
  std::map<std::uint64_t, std::size_t> hits;
  std::set<std::uint64_t> led_off;  // calls whose hit comes once they have pushed their address

  // What happens from `entry` on. Jumps and NOPs are not events.
  [[nodiscard]] std::vector<std::string> walk(std::size_t entry, bool takes_branches) const {
    std::vector<std::string> events;
    std::uint64_t address = code_.address + entry;
    for (int step = 0; step < kStepsPerWalk && events.size() < kEventsPerWalk; ++step) {
      const auto hit = hits.find(address);
      if (hit != hits.end()) events.push_back("hit " + std::to_string(hit->second));
      const MachineCode bytes = read(address, 15);
      const auto instruction = decode_instruction(bytes, LinkAddr{address});
      if (!instruction) {
        events.push_back("no code at " + std::to_string(address));
        break;
      }
      const bool is_ours = address - code_.address >= kModuleSize;
      if (is_ours && bytes.size() >= 14 && as_text(bytes).starts_with("\xff\x25\0\0\0\0"sv)) {
        address = ByteReader(Bytes(bytes).subspan(6)).number(8);
        continue;
      }
      if (std::string event = event_of(*instruction, bytes); !event.empty()) {
        const bool is_led_off = hit != hits.end() && led_off.contains(address);
        events.insert(events.end() - (is_led_off ? 1 : 0), std::move(event));
      }
      const bool goes_on =
          instruction->flow == Flow::next || (instruction->flow == Flow::branch && !takes_branches);
      if (!goes_on && !has_direct_target(*instruction)) break;
      address = raw(goes_on ? instruction->end() : instruction->target);
    }
    events.resize(std::min(events.size(), kEventsPerWalk));
    return events;
  }

 private:
  static std::string event_of(const Instruction& instruction, Bytes bytes) {
    if (instruction.flow == Flow::jump || (instruction.is_padding && bytes[0] != 0xcc)) return "";
    if (instruction.flow == Flow::branch) {
      return "branch " + std::to_string(static_cast<int>(instruction.condition));
    }
    std::string event = instruction.flow == Flow::call ? "call" : disassemble(bytes, LinkAddr{});
    if (const std::size_t end = event.find("(%rip)"); end != std::string::npos) {
      const std::size_t start = event.find_last_of(" :*", end) + 1;
      event.replace(start, end - start, std::to_string(raw(instruction.target)));
    }
    const bool shows_address = instruction.is_call() || instruction.is_system_call ||
                               instruction.hazard == Hazard::trap || event == "ud2";
    return shows_address ? event + " before " + std::to_string(raw(instruction.end())) : event;
  }

  const MadeUpCode& code_;
  std::map<std::uint64_t, std::uint8_t> memory_;
};

std::set<std::size_t> entries_of(const MadeUpCode& code) {
  std::set<std::size_t> entries = code.entries;
  entries.insert(0);
  for (const Instruction& instruction : instructions_of(code)) {
    if (has_direct_target(instruction)) entries.insert(raw(instruction.target) - code.address);
    if (instruction.is_call()) entries.insert(raw(instruction.end()) - code.address);
  }
  return entries;
}

Window window_of(const MadeUpCode& code, const std::set<std::size_t>& entries, LinkAddr marker,
                 Sight sight) {
  const bool knows_flow = sight != Sight::bytes;
  Window window;
  for (std::size_t at = 0; at < code.bytes.size();) {
    Piece piece = *decode_piece(Bytes(code.bytes).subspan(at), LinkAddr{code.address + at});
    piece.is_entry = !knows_flow || entries.contains(at);
    piece.is_marker = code.markers.contains(at);
    if (code.wide_nops.contains(at)) piece.pin(Piece::Kind::wide_nop);
    at += piece.size;
    if (piece.address + Window::kBefore >= marker && piece.end() <= marker + Window::kAfter) {
      window.pieces.push_back(piece);
    }
  }
  const LinkAddr start = window.pieces.front().address;
  const std::uint8_t* bytes = &code.bytes[raw(start) - code.address];
  window.bytes.assign(bytes, bytes + (window.pieces.back().end() - start));
  return window;
}

std::string first_difference(const Process& before, const Process& after,
                             const std::set<std::size_t>& entries, const std::string& when) {
  for (const std::size_t entry : entries) {
    for (const bool takes_branches : {false, true}) {
      const auto expected = before.walk(entry, takes_branches);
      const auto found = after.walk(entry, takes_branches);
      if (found == expected) continue;
      const auto [one, other] =
          std::mismatch(expected.begin(), expected.end(), found.begin(), found.end());
      return when + ", from " + std::to_string(entry) + ": " +
             (one != expected.end() ? *one : "the end") + " became " +
             (other != found.end() ? *other : "the end");
    }
  }
  return "";
}

}  // namespace

MadeUpCode make_up_code(Bytes input) {
  constexpr std::uint64_t kAddresses[] = {0x401000, 0x5555'5555'5000, 0x7fff'f7dd'0000};
  ByteReader reader(input);
  MadeUpCode code{.address = kAddresses[reader.number(1) % std::size(kAddresses)]};
  while (!reader.at_end() && code.bytes.size() < kLongestCode) {
    const std::size_t choice = reader.number(1);
    const std::size_t kind = choice % 32;
    const std::size_t offset = code.bytes.size();
    Bytes bytes;
    if (kind < std::size(kCommonInstructions)) {
      bytes = as_bytes(kCommonInstructions[kind]);
      if (kind < kMarkerKinds) code.markers.insert(offset);
      if (as_text(bytes) == kSwitch) code.wide_nops.insert(offset);
    } else if (const auto other = decode_instruction(reader.rest(), LinkAddr{})) {
      bytes = reader.take(other->length);
      // The size of a distance is told by the length below, which prefixes would upset.
      if (has_direct_target(*other) && other->length > 3) continue;
    }
    if (choice >= 192) code.entries.insert(offset);
    if (choice / 32 % 4 == 1 && !bytes.empty() && !code.markers.contains(offset))
      code.instructions.insert(offset);
    code.bytes.insert(code.bytes.end(), bytes.begin(), bytes.end());
  }
  code.bytes.push_back(0xc3);
  if (!input.empty()) aim_branches(code, input);
  return code;
}

PlannedCode plan_and_check(const MadeUpCode& code) {
  const RuntimeAddr start{code.address};
  AddressSpace space({{.start = start, .end = start + kModuleSize}}, 0);
  const RuntimeAddr stubs = start + 2 * kModuleSize;
  space.occupy({stubs, stubs + kModuleSize});
  WantedRoutes wanted;
  for (const std::size_t offset : code.markers)
    wanted.markers.insert(LinkAddr{code.address + offset});
  wanted.points = wanted.markers;
  for (const std::size_t offset : code.instructions)
    wanted.points.insert(LinkAddr{code.address + offset});
  const std::set<std::size_t> entries = entries_of(code);
  PlannedCode planned{
      .routes = plan_routes(wanted, std::bind_front(window_of, std::cref(code), std::cref(entries)),
                            space)};

  Process before(code);
  Process after(code);
  std::vector<StubLinks> all_links;
  std::vector<std::pair<RuntimeAddr, RuntimeAddr>> moves;
  StubArea assembly{stubs, [&](LinkAddr marker, const StubLinks& links) {
                      const std::size_t offset = raw(marker) - code.address;
                      if (!wanted.points.contains(marker)) return StubCode{};
                      planned.reached.insert(offset);
                      if (links.follows_call) before.led_off.insert(raw(marker));
                      before.hits[raw(marker)] = after.hits[raw(links.at)] = offset;
                      all_links.push_back(links);
                      return StubCode{{0x90}};
                    }};
  for (const Route& route : planned.routes) {
    const CodeChange change = add_route(assembly, route, LoadBias{});
    if (after.read(raw(change.address), change.expected.size()) != change.expected) {
      planned.fault = "two routes overlap";
    }
    after.write(raw(change.address), change.bytes);
    moves.insert(moves.end(), change.moves.begin(), change.moves.end());
  }
  after.write(raw(stubs), assembly.code);
  for (const CodeChange& landing : assembly.landings) {
    if (!space.is_free({landing.address, landing.address + landing.bytes.size()})) {
      planned.fault = "a landing lies in memory that is in use";
    }
    after.write(raw(landing.address), landing.bytes);
  }

  const auto compare = [&](const char* when) {
    if (planned.fault.empty()) planned.fault = first_difference(before, after, entries, when);
  };
  compare("patched");
  for (const auto& [from, to] : moves) {
    if (before.walk(from - start, false) != after.walk(to - start, false))
      planned.fault =
          "a thread that is moved from " + std::to_string(from - start) + " goes astray";
  }
  for (const std::size_t offset : code.wide_nops) {
    for (Process* process : {&before, &after})
      process->write(code.address + offset, {&kWideNopOn, 1});
    compare("with a switch on");
  }
  before.hits.clear();
  after.hits.clear();
  for (const StubLinks& links : all_links) {
    if (links.patched_unit) after.write(raw(*links.patched_unit), {&links.unit_when_off, 1});
  }
  compare("undone");
  return planned;
}

}  // namespace sdt::test
