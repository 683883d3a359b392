sdt_module(cli USES sdt_base PRIVATE Boost::program_options)
target_compile_definitions(sdt_cli PRIVATE SDT_VERSION="${PROJECT_VERSION}")
