// Whatever a file holds, a replay of it ends with an answer or an Error. An input that is no
// recording is a list of chunks' contents, between lines of "--": then the checksums and the
// compression do not keep the fuzzer from the rest. Those that start with a brace are notes.
#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>

#include "base/error.h"
#include "base/files.h"
#include "base/message_hooks.h"
#include "query/made_up_sites.h"
#include "report/values.h"
#include "source/recording/chunks.h"
#include "source/recording/recording.h"
#include "source/recording/replay.h"

namespace {

using namespace sdt;
using namespace sdt::recording;

struct Printer : EventSink {
  void on_event(const Event& event) override {
    std::string text;
    for (const ValueInfo& info : event.plan->program->arguments) {
      append_text_value(text, event.values[info.slot], info.type);
    }
    if (event.stack != nullptr) folded_stack(*event.stack);
  }
};

std::string as_recording(std::string_view input) {
  if (input.starts_with("\x89")) return std::string(input);
  std::string file;
  ChunkWriter::append_file_header(file);
  static ChunkWriter writer;
  for (constexpr std::string_view kBetween = "\n--\n"; !input.empty();) {
    const std::string_view content = input.substr(0, input.find(kBetween));
    writer.append(content.starts_with('{') ? ChunkKind::notes : ChunkKind::records, content, file);
    input.remove_prefix(std::min(input.size(), content.size() + kBetween.size()));
  }
  return file;
}

void replay(const Target& target, const Question& question) {
  Planner planner({question}, {});
  Printer printer;
  const auto source = make_replay({target, planner, printer});
  source->start();
  while (source->poll(std::chrono::nanoseconds::max())) {
  }
  source->finish();
  source->take_totals({});
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  message_hooks().write = [](const std::string&) {};
  UniqueFd file(::memfd_create("recording", 0));
  if (!write_all(file.get(), as_recording(as_text({data, size})))) std::abort();
  static const Question questions[] = {{.purpose = Question::Purpose::timeline},
                                       {.stack = true},
                                       {.probes = {parse_description("*:*(arg1:int32)")},
                                        .ends = {parse_description("*:*:return")},
                                        .answer = Question::Answer::totals,
                                        .filter = parse_filter("arg1 != 0 || duration > 5"),
                                        .keys = test::columns({"arg1", "tid"}),
                                        .measure = "duration",
                                        .pairs = true}};
  try {
    const Target target = RecordingTarget{std::make_shared<Recording>(std::move(file), "input")};
    for (const Question& question : questions) replay(target, question);
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
