# Builds inside nearpick's tree with NEARPICK_BUILD_ENVOY_MODULE, or on its own against an installed
# one. `./dev envoy-module` gives it an Abseil that goes inside the file.
cmake_minimum_required(VERSION 3.22)

if(NOT TARGET nearpick::c_static)
  project(nearpick_envoy LANGUAGES C CXX)
  find_package(nearpick 0.1 REQUIRED COMPONENTS c_static)
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(nearpick_envoy MODULE ${sources})
target_compile_features(nearpick_envoy PRIVATE cxx_std_20)
target_link_libraries(nearpick_envoy PRIVATE nearpick::c_static)
# Envoy's own work pushes the hooks out of the cache between requests, so each jump is a miss.
target_compile_options(nearpick_envoy PRIVATE -fno-plt -fno-semantic-interposition)
# Envoy unloads a module when its last cluster goes, while our code still has work on some threads.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(nearpick_envoy PRIVATE -static-libstdc++ -static-libgcc
  LINKER:--version-script=${exports} LINKER:-z,nodelete LINKER:--gc-sections)
# Envoy loads the module "nearpick" from libnearpick.so.
set_target_properties(nearpick_envoy PROPERTIES
  OUTPUT_NAME nearpick LINK_DEPENDS ${exports} LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/envoy)
if(COMMAND nearpick_target_defaults)
  nearpick_target_defaults(nearpick_envoy)
endif()
