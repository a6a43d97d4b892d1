# How the folders of src/ are compiled.

# Declares the current folder's sources as an object library. The arguments are what it links:
# other folders by their path, and libraries by their target. tests/test_layering.py checks that a
# folder includes only the folders that it names.
function(tf2onnx_folder)
  file(RELATIVE_PATH folder "${PROJECT_SOURCE_DIR}/src" "${CMAKE_CURRENT_SOURCE_DIR}")
  string(REPLACE "/" "_" target "src_${folder}")
  # A folder's time stamp tells of new files. With CONFIGURE_DEPENDS, no build would be up to date.
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS .)
  file(GLOB sources *.cc)
  add_library(${target} OBJECT ${sources})
  foreach(linked IN LISTS ARGN)
    if(IS_DIRECTORY "${PROJECT_SOURCE_DIR}/src/${linked}")
      string(REPLACE "/" "_" linked "src_${linked}")
    else()
      target_link_libraries(tf2onnx PRIVATE ${linked})
    endif()
    target_link_libraries(${target} PUBLIC ${linked})
  endforeach()
  target_link_libraries(${target} PUBLIC src_common)
  if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    target_precompile_headers(${target} REUSE_FROM src_common)
  endif()
  target_sources(tf2onnx PRIVATE $<TARGET_OBJECTS:${target}>)

  file(GLOB subfolders */CMakeLists.txt)
  foreach(list_file IN LISTS subfolders)
    cmake_path(GET list_file PARENT_PATH subfolder)
    add_subdirectory("${subfolder}")
  endforeach()
endfunction()

# For the files with loops that every weight goes through.
function(tf2onnx_optimize_fully)
  set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS "$<$<CONFIG:Release>:-O3>"
    SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# Makes a text file a string literal, which a source includes as "NAME.inc".
function(tf2onnx_embed name)
  file(READ "${name}" content)
  file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/src/${name}.inc"
    CONTENT "R\"table(@content@)table\"\n" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${name}")
endfunction()
