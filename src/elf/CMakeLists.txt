sdt_module(elf
  USES sdt_arch
  PRIVATE PkgConfig::libelf stdc++ supc++)  # in this order, only the demangler comes from supc++
