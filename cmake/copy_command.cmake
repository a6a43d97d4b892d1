# Runs while installing.
cmake_policy(VERSION 3.25...4.4)

# Copies the command and each library that it loads, but for glibc's.
function(copy_command command bin_folder lib_folder search_path strip)
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES "${command}" RESOLVED_DEPENDENCIES_VAR libraries
    PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|dl|m|pthread|rt)\\.so")
  set(copies "")
  foreach(file IN LISTS command libraries)
    set(folder "${CMAKE_INSTALL_PREFIX}/${lib_folder}")
    if(file STREQUAL command)
      set(folder "${CMAKE_INSTALL_PREFIX}/${bin_folder}")
    endif()
    # A plain file under the name that the loader asks for, as a wheel can't hold links.
    cmake_path(GET file FILENAME name)
    file(REAL_PATH "${file}" content)
    file(INSTALL "${content}" DESTINATION "${folder}" TYPE PROGRAM RENAME "${name}" MESSAGE_NEVER)
    list(APPEND copies "$ENV{DESTDIR}${folder}/${name}")
  endforeach()

  # Replace the whole search path, as conda's compiler adds its own folder to it.
  list(GET copies 0 installed_command)
  file(RPATH_SET FILE "${installed_command}" NEW_RPATH "${search_path}")
  if(CMAKE_INSTALL_DO_STRIP)
    execute_process(COMMAND "${strip}" ${copies} COMMAND_ERROR_IS_FATAL ANY)
  endif()
  set(CMAKE_INSTALL_MANIFEST_FILES "${CMAKE_INSTALL_MANIFEST_FILES}" PARENT_SCOPE)
endfunction()
