sdt_module(recording USES sdt_source PRIVATE nlohmann_json::nlohmann_json PkgConfig::libzstd ZLIB::ZLIB)
