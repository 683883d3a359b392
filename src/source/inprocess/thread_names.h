// What threads and processes are called. An agent tells a thread's name only at its first event, so
// the tracer looks for later ones.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "process/pid.h"
#include "query/event.h"

namespace sdt::inprocess {

class ThreadNames {
 public:
  ThreadNames(EventSink& sink, bool is_wanted) : sink_(sink), is_wanted_(is_wanted) {}

  // It is alive, and may have ended by the time that its threads are met.
  void on_process(Pid pid);
  void on_thread(ThreadName thread);
  void look();  // may be called at any rate

 private:
  EventSink& sink_;
  bool is_wanted_;
  std::map<std::uint32_t, std::string> processes_;
  std::map<std::uint32_t, ThreadName> living_;
  std::uint64_t next_look_ = 0;
};

}  // namespace sdt::inprocess
