#pragma once

#include <set>
#include <string>
#include <vector>

#include "ir/interface.h"

namespace tf2onnx {

// What an ONNX file of any converter says of its main graph.
struct Outline {
  struct Result {
    std::string name;
    std::string node;
    std::string op;
    // The coarsest float type that it is computed from.
    DType precision = DType::kFloat32;
    // The most nodes on a path to it.
    int64_t depth = 0;
  };
  std::string path;
  bool is_ours = false;
  int opset = 0;
  std::vector<Declaration> inputs;
  std::vector<Declaration> outputs;
  // Of all nodes, in their order.
  std::vector<Result> results;
  // The files with its weights.
  std::vector<std::string> data_files;
  // Whether we converted it from a TFLite file that we had exported.
  bool is_from_export = false;
  bool needs_extensions = false;
  // The inputs that have a default.
  std::set<std::string> optional_inputs;
};

Outline ReadOutline(const std::string& path);

}  // namespace tf2onnx
