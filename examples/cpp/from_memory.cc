// Converts without a file: from_memory < model.pb > model.onnx
#include <iostream>
#include <sstream>

#include "tf2onnx/convert.h"

int main() {
  std::ostringstream graph_def;
  graph_def << std::cin.rdbuf();

  const auto converted = tf2onnx::ConvertGraphDef(graph_def.view());
  if (!converted.ok()) {
    std::cerr << converted.status().message() << '\n';
    return static_cast<int>(tf2onnx::ExitCodeOf(converted.status()));
  }
  return std::cout << converted->onnx << std::flush ? 0 : 1;
}
