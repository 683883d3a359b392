#include "cli/command_line.h"
#include "commands/dtrace/dtrace.h"

int main(int argc, char** argv) {
  sdt::CommandLine line({
      .name = "sdt-dtrace",
      .summary = "Turn a DTrace provider file into markers, in place of SystemTap's dtrace.",
      .usage = {"-h [-C] -s FILE.d [-o FILE.h]", "-G [-C] -s FILE.d [-o FILE.o] [OBJECT]...",
                "--env"},
      .examples = {{"sdt-dtrace -h -s probes.d", "Write probes.h, with a macro for each probe."},
                   {"sdt-dtrace -G -s probes.d", "Write probes.o, which holds their semaphores."},
                   {"eval \"$(sdt-dtrace --env)\" && ./configure --enable-dtrace && make",
                    "Build a program that was written for SystemTap's tools."}},
  });
  sdt::DtraceOptions options;
  line.flag(",h", "write a header", options.header);
  line.flag(",G", "write an object file, using $CC and $CFLAGS; OBJECTs are left alone",
            options.object);
  line.option(",s", "FILE.d", "a provider file; may be repeated", options.sources);
  line.option(",o", "FILE", "the output; FILE.h or FILE.o in this directory by default",
              options.output);
  line.flag(",C", "run $CPP over the provider file first", options.use_cpp);
  line.option(",I", "DIR", "for the preprocessor: search DIR", options.include_directories);
  line.option(",D", "NAME[=VALUE]", "for the preprocessor: define NAME", options.definitions);
  line.option(",U", "NAME", "for the preprocessor: undefine NAME", options.undefinitions);
  line.flag("env", "print shell commands that make builds use sdt's dtrace and <sys/sdt.h>",
            options.environment);

  const auto words = sdt::without_ignored_flags(argc, argv);
  return line.run(static_cast<int>(words.size()), words.data(), [&](const sdt::Operands&) {
    sdt::run_dtrace(options);
    return 0;
  });
}
