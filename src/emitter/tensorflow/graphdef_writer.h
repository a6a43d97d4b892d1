#pragma once

#include <string>
#include <vector>

#include "base/atomic_file.h"
#include "ir/interface.h"
#include "loader/tensorflow/tensorflow_model.h"

namespace tf2onnx {

struct WrittenGraphDef {
  // The name of each input's and output's tensor in the written graph.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  int64_t node_count = 0;
  int64_t byte_count = 0;
};

// Writes the part of a frozen TensorFlow graph that the interface needs, control edges included.
// `input_shapes` has a shape for each input. The caller commits the file.
WrittenGraphDef WriteGraphDef(const TensorFlowModel& model, const Interface& interface,
                              const std::vector<Shape>& input_shapes, AtomicFile& file);

}  // namespace tf2onnx
