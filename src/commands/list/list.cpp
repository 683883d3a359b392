#include "commands/list/list.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/messages.h"
#include "base/text.h"
#include "catalog/selector.h"
#include "report/listing.h"
#include "signatures/signatures.h"
#include "source/recording/recording.h"

namespace sdt {
namespace {

std::vector<Description> descriptions_of(const ListOptions& options) {
  std::vector<Description> descriptions = parse_descriptions(options.descriptions, options.inlined);
  for (Description& each : descriptions) each.needs_dwarf = each.takes_copies = options.values;
  return descriptions;
}

class Lister {
 public:
  explicit Lister(const ListOptions& options)
      : selector_(descriptions_of(options), Selector::Switches::include),
        recorded_(selector_.descriptions()),
        with_probes_(
            std::any_of(selector_.descriptions().begin(), selector_.descriptions().end(),
                        [](const Description& each) { return !each.is_marker || each.position; })),
        with_values_(options.values),
        listing_(options.table ? make_table_listing(output_)
                               : make_json_listing(output_, with_probes_)) {}

  void list_process(Pid pid) {
    const ProcessModules loaded = read_modules(pid);
    for (const Error& error : loaded.unreadable) warn(error.what());
    for (const Module& module : loaded.modules) list(module, selector_.descriptions().empty());
    has_read_any_ = has_read_code_ = true;
  }

  // A path that the user named: failing on it fails the command, but the others are still listed.
  void list_path(const std::string& path) {
    try {
      if (struct stat status{}; ::stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode)) {
        list_tree(path);
        has_read_code_ = true;
      } else if (UniqueFd fd = open_regular_file(path); Recording::is_one(fd.get())) {
        list_recording(Recording(std::move(fd), path));
      } else {
        list(open_module(path), true);
        has_read_code_ = true;
      }
      has_read_any_ = true;
    } catch (const UsageError&) {
      throw;
    } catch (const Error& error) {
      report_error(error);
      status_ = 1;
    }
  }

  int finish(const std::string& target) {
    if (!has_read_any_) return status_;
    has_read_code_ ? selector_.require_matches(target) : recorded_.require_matches(target);
    listing_->finish();
    Progress::clear();
    output_.flush();
    if (with_probes_) note(counted(matched_, "probe") + " matched");
    return status_;
  }

 private:
  void list(const Module& module, bool even_if_empty) {
    bool has_begun = false;
    const auto begin = [&] {
      if (std::exchange(has_begun, true)) return;
      Progress::clear();
      const ElfFile& file = *module.file;
      listing_->begin_file({file.path(), file.type(), std::string(machine_name(file.machine())),
                            file.build_id(), module.bias});
    };
    NoteFacts facts;
    const auto analysis = Analysis::of(module);
    try {
      facts = selector_.for_each(module, [&](Site&& site) {
        begin();
        add(site, *analysis);
        ++matched_;
      });
    } catch (const Error& error) {
      if (has_begun) listing_->end_file(false, {error.what()});
      throw;
    }
    if (even_if_empty) begin();
    if (has_begun) listing_->end_file(facts.prelinked, facts.warnings);
    for (const std::string& warning : facts.warnings) warn(module.file->path() + ": " + warning);
  }

  // Each site with the values that were recorded of it.
  void list_recording(const Recording& recording) {
    for (const RecordedFile& recorded : recording.notes().files) {
      std::vector<Site> sites;
      recorded_.for_each(recorded, [&sites](Site&& site, const RecordedSite& origin) {
        const std::vector<Argument> all = std::exchange(site.args, {});
        for (const ValueInfo& value : origin.values) {
          site.args.push_back(value.argument
                                  ? all[*value.argument]
                                  : Argument{.type = value.type, .location = InMemory{}});
          site.args.back().name = value.name;
        }
        sites.push_back(std::move(site));
      });
      if (sites.empty()) continue;
      std::stable_partition(sites.begin(), sites.end(),
                            [](const Site& site) { return !is_function_probe(site.kind); });
      const TracedFile& file = recorded.file;
      listing_->begin_file({file.path, file.elf_type, file.machine, file.build_id});
      for (const Site& site : sites) listing_->add(site, site.args, nullptr);
      listing_->end_file(false, {});
      matched_ += sites.size();
    }
    if (!recording.notes().end_time)
      warn(recording.path() + " is cut short, or still being written");
  }

  void add(const Site& site, Analysis& analysis) {
    if (site.kind != SiteKind::marker && !with_values_)
      return listing_->add(site, site.args, nullptr);
    Site declared = site;
    const std::uint8_t word_size = analysis.file()->machine().word_size;
    built_in_.declare(declared, word_size);
    const std::vector<Argument> shown = built_in_.added_arguments(declared, word_size);
    if (!with_values_ || site.problem) return listing_->add(site, shown, nullptr);
    if (site.kind == SiteKind::marker) analysis.fetch_dwarf();
    // An added name is one more value, beside its `argN`.
    for (std::size_t i = 0; i < shown.size(); ++i) {
      if (shown[i].name != declared.args[i].name) declared.args.push_back(shown[i]);
    }
    const std::vector<ReadableValue> values = readable_values(analysis, declared);
    listing_->add(site, shown, &values);
  }

  // Symbolic links are not followed, so each file comes once and no loop can form.
  void list_tree(const std::string& directory) {
    errno = 0;
    const std::vector<std::string> names = directory_entries(directory);
    if (names.empty() && errno != 0) throw system_error(directory, "read it", errno);
    const std::string prefix = directory.ends_with('/') ? directory : directory + "/";
    for (const std::string& name : names) {
      const std::string path = prefix + name;
      struct stat status {};
      if (::lstat(path.c_str(), &status) != 0) continue;
      try {
        if (S_ISDIR(status.st_mode)) list_tree(path);
        // Size 0 also passes over the files of /proc, some of which block.
        if (S_ISREG(status.st_mode) && status.st_size > 0) list_if_elf(path);
      } catch (const Error& error) {
        warn(error.what());
      }
    }
  }

  void list_if_elf(const std::string& path) {
    progress_.show(fmt::format("{} files, {} sites: {}", ++files_seen_, matched_, path));
    UniqueFd fd = open_regular_file(path);
    if (!ElfFile::has_magic(fd.get())) return;
    list({.file = std::make_shared<const ElfFile>(std::move(fd), path), .is_executable = true},
         false);
  }

  Selector selector_;
  RecordedSelector recorded_;
  Signatures built_in_;
  bool with_probes_;
  bool with_values_;
  Output output_;
  std::unique_ptr<Listing> listing_;
  Progress progress_;
  std::uint64_t files_seen_ = 0;
  std::uint64_t matched_ = 0;
  bool has_read_any_ = false;
  bool has_read_code_ = false;  // and not only recordings
  int status_ = 0;
};

}  // namespace

int run_list(const ListOptions& options) {
  if (options.paths.empty() == !options.pid) {
    throw UsageError(
        {.cause = options.pid ? "both files and a process are named" : "nothing to list",
         .remedy = "name files or directories, or give -p PID"});
  }
  Lister lister(options);
  if (options.pid) {
    lister.list_process(to_pid(*options.pid));
    return lister.finish(fmt::format("pid {}", *options.pid));
  }
  for (const std::string& path : options.paths) lister.list_path(path);
  return lister.finish(options.paths.size() == 1 ? options.paths.front() : "");
}

}  // namespace sdt
