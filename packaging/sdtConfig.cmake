# find_package(sdt) gives sdt::provider, sdt::compat and sdt::runtime; where the commands are
# installed, also sdt::list, sdt::edition and so on, and the function for CPU editions.
include(${CMAKE_CURRENT_LIST_DIR}/sdtTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/SdtEditions.cmake OPTIONAL)
