# What each command does, once its flags are read.
foreach(command attach dtrace edition list toggle trace)
  add_subdirectory(${command})
endforeach()
