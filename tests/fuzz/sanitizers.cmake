# One instrumented build serves the unit tests and every fuzz target.
add_compile_options(
  -O1 -gline-tables-only -fno-omit-frame-pointer
  -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
  # Names templates as the GCC that built the libraries does.
  -fclang-abi-compat=17
  # The release build checks the warnings.
  -w
  "SHELL:-include ${CMAKE_CURRENT_LIST_DIR}/prebuilt_abi.h")
add_compile_definitions(NDEBUG _GLIBCXX_ASSERTIONS)
add_link_options(-fsanitize=address,undefined,fuzzer-no-link)
