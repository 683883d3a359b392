#include "source/random_questions.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <regex>

namespace sdt::test {
namespace {

using Random = std::mt19937_64;

struct Condition {
  std::string text;
  std::function<bool(const Json& args)> holds;
};

Json value_of(const Json& args, const std::string& name) { return args.value(name, Json()); }

// A long double holds every integer and every double exactly.
long double number_of(const Json& value) {
  if (value.is_number_float()) return value.get<double>();
  if (value.is_number_unsigned()) return value.get<std::uint64_t>();
  return value.get<std::int64_t>();
}

Condition random_test(Random& random) {
  if (random() % 4 == 0) {
    const bool is_negated = random() % 2 == 0;
    return {is_negated ? "s !~ '/ap*'" : "s ~ '/ap*'", [is_negated](const Json& args) {
              const Json text = value_of(args, "s");
              return text.is_string() && text.get<std::string>().starts_with("/ap") != is_negated;
            }};
  }
  const std::string name(1, "abx"[random() % 3]);
  const int bound = std::array{-7, -1, 0, 2, 3, 255}[random() % 6];
  const std::size_t op = random() % 4;
  return {fmt::format("{} {} {}", name, std::array{"<", ">=", "==", "!="}[op], bound),
          [=](const Json& args) {
            if (!args.contains(name)) return false;
            const long double value = number_of(args[name]);
            return std::array{value < bound, value >= bound, value == bound, value != bound}[op];
          }};
}

Condition random_condition(Random& random, int depth) {
  if (depth == 0 || random() % 3 == 0) return random_test(random);
  const Condition left = random_condition(random, depth - 1);
  const Condition right = random_condition(random, depth - 1);
  const bool needs_both = random() % 3 == 0;
  return {fmt::format("({} {} {})", left.text, needs_both ? "&&" : "||", right.text),
          [=](const Json& args) {
            return needs_both ? left.holds(args) && right.holds(args)
                              : left.holds(args) || right.holds(args);
          }};
}

std::vector<std::string> random_names(Random& random, std::size_t least) {
  std::vector<std::string> names = {"a", "b", "s", "x"};
  std::shuffle(names.begin(), names.end(), random);
  names.resize(least + random() % 3);
  return names;
}

// A start gives the values that it has, and its end the others.
std::vector<KnownHit> pairs_of(const std::vector<KnownHit>& hits) {
  std::vector<KnownHit> open;
  std::vector<KnownHit> pairs;
  for (const KnownHit& hit : hits) {
    if (hit.probe == "byhand:p3") open.push_back(hit);
    if (hit.probe != "byhand:p4" || open.empty()) continue;
    pairs.push_back(open.back());
    pairs.back().args["b"] = hit.args["b"];
    open.pop_back();
  }
  return pairs;
}

// JSON writes 3.0 as 3.
Json as_printed(Json value) {
  for (Json& each : value) {
    if (each.is_number_float() && std::abs(each.get<double>()) < 10 && each == each.get<int>())
      each = each.get<int>();
  }
  return value;
}

Json pick(const Json& args, const std::vector<std::string>& names) {
  Json picked = Json::object();
  for (const std::string& name : names) picked[name] = value_of(args, name);
  return as_printed(picked);
}

struct Total {  // NOLINT(bugprone-exception-escape): as any Json
  std::uint64_t count = 0;
  __int128_t sum = 0;
  Json min;
  Json max;

  void add(const Json& value) {
    ++count;
    if (value.is_null()) return;
    sum += static_cast<__int128_t>(number_of(value));
    if (min.is_null() || number_of(value) < number_of(min)) min = value;
    if (max.is_null() || number_of(value) > number_of(max)) max = value;
  }
};

std::vector<std::string> totals_of(const std::vector<KnownHit>& matches,
                                   const std::vector<std::string>& keys, const std::string& flag) {
  std::map<std::pair<std::string, std::string>, Total> rows;
  for (const KnownHit& hit : matches) {
    rows[{hit.probe, pick(hit.args, keys).dump()}].add(hit.args["a"]);
  }
  std::vector<std::string> lines;
  for (const auto& [key, total] : rows) {
    Json line = {{"probe", key.first}, {"by", Json::parse(key.second)}, {"count", total.count}};
    if (flag != "--count") line["sum"] = fmt::format("{}", total.sum);
    if (flag == "--hist") line.update({{"min", total.min}, {"max", total.max}});
    lines.push_back(line.dump());
  }
  std::sort(lines.begin(), lines.end());
  return lines;
}

}  // namespace

RandomQuestion::RandomQuestion(Random& random, const std::vector<KnownHit>& hits)
    : flags{"--json"} {
  const bool pairs = random() % 3 == 0;
  flags =
      flags + (pairs ? Command{"-e", "byhand:p3", "--latency", "p4"} : Command{"-e", "byhand:*"});
  std::vector<KnownHit> matches = pairs ? pairs_of(hits) : hits;
  if (random() % 4 != 0) {
    const Condition condition = random_condition(random, 2);
    flags = flags + Command{"--where", condition.text};
    std::erase_if(matches, [&](const KnownHit& hit) { return !condition.holds(hit.args); });
  }
  has_totals = random() % 3 != 0;
  if (has_totals) {
    const std::string flag = std::array{"--count", "--sum", "--hist"}[random() % 3];
    const std::vector<std::string> keys = random_names(random, 0);
    flags = flags + (flag == "--count" ? Command{flag} : Command{flag, "a"});
    for (const std::string& key : keys) flags = flags + Command{"--by", key};
    answer = totals_of(matches, keys, flag);
    return;
  }
  const bool shows = pairs || random() % 2 == 0;
  const std::vector<std::string> shown = random_names(random, 1);
  if (shows) flags = flags + Command{"--show", fmt::format("{}", fmt::join(shown, ","))};
  for (const KnownHit& hit : matches) {
    const Json args = shows ? pick(hit.args, shown) : as_printed(hit.args);
    answer.push_back(Json{{"probe", hit.probe}, {"args", args}}.dump());
  }
}

std::string comparable(const std::string& line) {
  // A JSON library would round a sum of more than 64 bits.
  static const std::regex sum(R"("sum":(-?\d+))");
  const Json whole = Json::parse(std::regex_replace(line, sum, R"("sum":"$1")"));
  Json kept = Json::object();
  for (const char* name : {"probe", "args", "by", "count", "sum", "min", "max"}) {
    if (whole.contains(name)) kept[name] = whole[name];
  }
  return kept.dump();
}

}  // namespace sdt::test
