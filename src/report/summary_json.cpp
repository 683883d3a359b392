#include <fmt/core.h>

#include "report/json.h"
#include "report/summary.h"
#include "report/values.h"

namespace sdt {
namespace {

void append_json_keys(std::string& out, const Question& question, const SummaryEntry& entry) {
  JsonCaveats caveats;
  out += ",\"by\":{";
  for (std::size_t i = 0; i < entry.keys.size(); ++i) {
    const SummaryKey& key = entry.keys[i];
    if (i > 0) out += ',';
    append_json_string(out, question.keys[i]);
    out += ':';
    append_json_value(out, key.view(), key.type);
    caveats.add(question.keys[i], key.view(), key.argument);
  }
  out += '}';
  caveats.append_to(out);
}

void append_json_histogram(std::string& out, const Histogram& histogram) {
  const auto member = [&out](std::string_view name, Histogram::Number number) {
    out += fmt::format(",\"{}\":{}", name, number_text(number));
  };
  out += ",\"sum\":" + sum_text(histogram.sum());
  member("min", histogram.min());
  member("max", histogram.max());
  member("mean", histogram.mean());
  member("p50", histogram.percentile(50));
  member("p90", histogram.percentile(90));
  member("p99", histogram.percentile(99));
  member("p999", histogram.percentile(99.9));
  out += ",\"buckets\":[";
  for (const Histogram::Bucket& bucket : histogram.buckets()) {
    out += fmt::format("{{\"min\":{},\"max\":{},\"count\":{}}},", number_text(bucket.min),
                       number_text(bucket.max), bucket.count);
  }
  out.back() = ']';
}

}  // namespace

void write_json_summary(Output& output, const Question& question, const Summary& summary) {
  for (const SummaryEntry& entry : summary.entries) {
    std::string& out = output.buffer();
    out += fmt::format("{{\"type\":\"{}\",\"probe\":", question.measure ? "hist" : "count");
    append_json_string(out, entry.probe);
    if (question.pairs) {
      out += ",\"end_probe\":";
      append_json_string(out, entry.end_probe);
    }
    if (question.measure) {
      out += ",\"of\":";
      append_json_string(out, *question.measure);
    }
    append_json_keys(out, question, entry);
    out += fmt::format(",\"count\":{}", entry.count);
    if (question.measure) append_json_histogram(out, entry.histogram);
    if (question.stack) append_json_stack(out, entry.stack);
    if (summary.until != 0) {
      out += fmt::format(",\"since\":{},\"time\":{}", summary.since, summary.until);
    }
    out += "}\n";
    output.flush_if_full();
  }
}

}  // namespace sdt
