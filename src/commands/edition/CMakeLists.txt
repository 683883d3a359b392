sdt_module(edition_command PRIVATE sdt_edition sdt_elf sdt_report)
