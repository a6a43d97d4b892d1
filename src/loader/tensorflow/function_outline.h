#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "loader/tensorflow/function_library.h"

namespace tf2onnx {

// What a copy of a function's body costs, read from the file without importing it.
struct FunctionOutline {
  // A use of another function: a call, or one branch or body of control flow.
  struct Call {
    std::string function;
    // The length of the prefix that the callee's node names get.
    int64_t name_length;
    int64_t argument_count;
    bool is_control_flow;
  };

  int64_t nodes = 0;
  int64_t bytes = 0;
  std::vector<Call> calls;
  // Whether it calls a function that is passed to it as an attribute.
  bool has_open_calls = false;
};

// If, Case or While, whose attributes name functions.
bool IsFunctionalControlFlow(std::string_view op);

// `function` must exist. Its calls of missing functions are left out.
FunctionOutline OutlineOf(const FunctionLibrary& library, const std::string& function);

}  // namespace tf2onnx
