if(NOT TARGET nearpick::formats)
  message(FATAL_ERROR "NEARPICK_BUILD_PYTHON needs NEARPICK_BUILD_FORMATS=ON.")
endif()

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
if(NOT TARGET pybind11::module)
  execute_process(COMMAND ${Python_EXECUTABLE} -m pybind11 --cmakedir
    OUTPUT_VARIABLE pybind11_hint OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(pybind11 CONFIG QUIET HINTS ${pybind11_hint})
  if(NOT pybind11_FOUND)
    message(FATAL_ERROR "pybind11 is missing. Run: ${Python_EXECUTABLE} -m pip install pybind11")
  endif()
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS bindings/*.cc)
pybind11_add_module(nearpick_python NO_EXTRAS ${sources})
nearpick_target_defaults(nearpick_python)
target_include_directories(nearpick_python PRIVATE bindings ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(nearpick_python PRIVATE nearpick::formats nearpick::nearpick)
target_compile_definitions(nearpick_python PRIVATE NEARPICK_VERSION="${PROJECT_VERSION}")
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # Another extension in the process may carry its own Abseil or libyaml.
  target_link_options(nearpick_python PRIVATE LINKER:--exclude-libs,ALL)
  # See bindings/finalization.cc.
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS bindings/finalization.cc)
  file(STRINGS bindings/finalization.cc wrapped REGEX "^NEARPICK_WRAP\\(")
  # lld ignores --wrap for a function that nothing calls, and the module then cannot be loaded.
  list(TRANSFORM wrapped REPLACE "^NEARPICK_WRAP\\(([A-Za-z_]+).*$" "LINKER:--wrap=\\1,--undefined=\\1")
  target_link_options(nearpick_python PRIVATE ${wrapped})
endif()

set(package_dir ${CMAKE_CURRENT_BINARY_DIR}/nearpick)
set_target_properties(nearpick_python PROPERTIES
  OUTPUT_NAME _core
  LIBRARY_OUTPUT_DIRECTORY $<1:${package_dir}>
  INSTALL_RPATH_USE_LINK_PATH ON)
# pybind11 is too slow to parse for each file, unless a tool needs a command for each.
if(NOT NEARPICK_UNITY_BUILD AND NOT CMAKE_EXPORT_COMPILE_COMMANDS)
  set_target_properties(nearpick_python PROPERTIES UNITY_BUILD ON)
endif()

if(SKBUILD)
  install(TARGETS nearpick_python LIBRARY DESTINATION nearpick COMPONENT python)
elseif(NOT CMAKE_CURRENT_BINARY_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  # Links to the sources make PYTHONPATH=<build>/python a working package that follows edits.
  file(GLOB_RECURSE package_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/nearpick
    nearpick/*.py nearpick/*.pyi nearpick/py.typed)
  foreach(file IN LISTS package_files)
    get_filename_component(folder ${package_dir}/${file} DIRECTORY)
    file(MAKE_DIRECTORY ${folder})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/nearpick/${file} ${package_dir}/${file} SYMBOLIC)
  endforeach()
endif()
