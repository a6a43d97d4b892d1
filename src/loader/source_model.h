#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ir/graph.h"
#include "loader/function_library.h"

namespace tf2onnx {

// A TensorFlow model as its files describe it.
struct SourceModel {
  // The file that holds the graph, for messages.
  std::string path;
  // Every file that the model is read from.
  std::vector<std::string> files;
  std::unique_ptr<Graph> graph;
  std::unique_ptr<FunctionLibrary> functions;
};

SourceModel LoadGraphDef(const std::string& path);

}  // namespace tf2onnx
