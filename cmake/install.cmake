# What `cmake --install` and CPack deliver; see docs/install.md.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

option(TF2ONNX_BUNDLE_LIBRARIES "Install the libraries that we link, and Abseil's headers, too" ON)

set(config_folder "${CMAKE_INSTALL_LIBDIR}/cmake/tf2onnx-cpp")

install(DIRECTORY include/tf2onnx TYPE INCLUDE)
install(FILES LICENSE README.md TYPE DOC)
install(DIRECTORY docs licenses TYPE DOC)

if(TF2ONNX_BUNDLE_LIBRARIES)
  include(cmake/install_bundled.cmake)
else()
  install(TARGETS tf2onnx-cpp)
  install(TARGETS tf2onnx tf2onnx_proto tf2onnx_tflite_schema EXPORT libraries
    INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
  install(EXPORT libraries NAMESPACE tf2onnx:: FILE targets.cmake DESTINATION "${config_folder}")
  configure_file(cmake/config.cmake.in tf2onnx-cpp-config.cmake @ONLY)
endif()
write_basic_package_version_file(tf2onnx-cpp-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES "${PROJECT_BINARY_DIR}/tf2onnx-cpp-config.cmake"
              "${PROJECT_BINARY_DIR}/tf2onnx-cpp-config-version.cmake"
        DESTINATION "${config_folder}")

set(CPACK_GENERATOR TGZ)
set(CPACK_STRIP_FILES ON)
string(TOLOWER "${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}" CPACK_SYSTEM_NAME)
include(CPack)
