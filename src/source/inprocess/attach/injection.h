// Putting the agent and its patches into a process that runs.
//
// Orders are only noted, and what they write to our own pages goes to a memfd. So the process runs
// on while all is worked out, and is stopped only for commit().
#pragma once

#include <string>

#include "process/modules.h"
#include "source/inprocess/attach/agent_image.h"
#include "source/inprocess/attach/journal.h"
#include "source/inprocess/attach/stopped_process.h"
#include "source/inprocess/images.h"
#include "source/inprocess/shared_memory.h"

namespace sdt::inprocess {

// The same for all processes of a run.
struct InjectionSetup {
  const AgentImage& agent;
  const RingMemory& rings;
  const Bulletin& bulletin;
  std::string run;       // a word for the name of the memfd
  std::string variable;  // that a preloaded agent would get
  sdt_verdict verdict;
};

class Injection final : public ProcessLink {
 public:
  // There will be about `site_count` patches. Throws NotNow while the loader is at work.
  Injection(const InjectionSetup& setup, Pid pid, const std::vector<Module>& modules,
            std::size_t site_count);

  std::vector<std::uint8_t> execute(const Orders& orders) override;
  void seal(Image image);
  // Throws NotNow, with nothing changed, if the process has changed since.
  void commit(StoppedProcess& process);

 private:
  struct Region {
    AddressRange pages;
    std::uint64_t offset = 0;  // in the memfd
  };

  void find_loader(const Module& program);
  void require_idle_loader() const;
  void add_region(AddressRange pages);
  [[nodiscard]] bool store(RuntimeAddr address, Bytes bytes) const;
  void require_unchanged(StoppedProcess& process, CodeEditor& code) const;
  void start_agent(StoppedProcess& process) const;

  const InjectionSetup& setup_;
  ProcessMemory memory_;
  CodeEditor planned_code_;
  std::vector<Mapping> mappings_;
  UniqueFd file_;
  std::uint64_t file_size_ = 0;
  std::map<RuntimeAddr, Region> regions_;  // by their starts
  AddressRange block_;
  AgentImage::Loaded agent_;
  sdt_injection injection_{};
  JournalHeader header_;
  std::vector<std::uint8_t> entries_;
  Orders changes_;  // the patches and the semaphores
};

}  // namespace sdt::inprocess
