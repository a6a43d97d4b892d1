# An installed tree that needs nothing but glibc, and works wherever it is moved.

# The copies get folders of their own, so that they never hide the system's libraries.
set(bundled_libraries "${CMAKE_INSTALL_LIBDIR}/tf2onnx-cpp")
set(bundled_headers "${CMAKE_INSTALL_INCLUDEDIR}/tf2onnx-cpp")

foreach(folder BINDIR LIBDIR INCLUDEDIR)
  if(IS_ABSOLUTE "${CMAKE_INSTALL_${folder}}")
    message(FATAL_ERROR "A bundle can be moved, so CMAKE_INSTALL_${folder} must be relative. "
                        "Or pass -DTF2ONNX_BUNDLE_LIBRARIES=OFF.")
  endif()
endforeach()

# Further arguments go to install().
function(install_command bin_folder lib_folder)
  file(RELATIVE_PATH way "/${bin_folder}" "/${lib_folder}")
  # Installing overwrites the search path in place, so there must be room for it.
  set_property(TARGET tf2onnx-cpp APPEND PROPERTY BUILD_RPATH "$ORIGIN/${way}")
  install(CODE "
    include([[${CMAKE_CURRENT_FUNCTION_LIST_DIR}/copy_command.cmake]])
    copy_command([[$<TARGET_FILE:tf2onnx-cpp>]] [[${bin_folder}]] [[${lib_folder}]]
                 [[$ORIGIN/${way}]] [[${CMAKE_STRIP}]])" ${ARGN})
endfunction()

install_command("${CMAKE_INSTALL_BINDIR}" "${bundled_libraries}")
# Not under lib/, which `pip install --target` drops.
install_command(bin libexec/tf2onnx-cpp COMPONENT wheel EXCLUDE_FROM_ALL)
# Unlike RUNPATH, RPATH also serves the libraries' own needs, and comes before LD_LIBRARY_PATH.
target_link_options(tf2onnx-cpp PRIVATE LINKER:--disable-new-dtags)

install(TARGETS tf2onnx tf2onnx_proto)
# It is static, so the command does not bring it along.
install(FILES "$<TARGET_FILE:flatbuffers::flatbuffers>" TYPE LIB RENAME libtf2onnx_flatbuffers.a)
find_path(TF2ONNX_ABSEIL_HEADERS absl/status/statusor.h REQUIRED
  HINTS "${absl_DIR}/../../../include" "${absl_DIR}/../../../../include")
install(DIRECTORY "${TF2ONNX_ABSEIL_HEADERS}/absl" DESTINATION "${bundled_headers}")

configure_package_config_file(cmake/bundled_config.cmake.in tf2onnx-cpp-config.cmake
  INSTALL_DESTINATION "${config_folder}"
  PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR bundled_headers bundled_libraries)
