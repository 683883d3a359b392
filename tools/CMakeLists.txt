foreach(name list attach toggle trace edition dtrace)
  sdt_tool(${name} sdt_${name}_command)
endforeach()
