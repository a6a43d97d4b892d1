#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/atomic_file.h"
#include "emitter/tensorflow/weights.h"
#include "tf_saved_model.pb.h"

// A SavedModel's weights as variables, as TensorFlow's Saver stores them.
namespace tf2onnx {

// The index of a checkpoint that we wrote has this near its start.
inline constexpr std::string_view kCheckpointMark = "tf2onnx-cpp";

struct StoredVariable {
  std::string key;
  Tensor value;
};

// Makes each weight's node the read of a variable, and adds the nodes that save and restore these.
// The weights must be in the main graph.
std::vector<StoredVariable> TurnIntoVariables(const std::vector<PendingWeight>& weights,
                                              tf::MetaGraphDef& meta_graph);

// The caller commits the files.
void WriteCheckpoint(const std::vector<StoredVariable>& variables, AtomicFile& index,
                     AtomicFile& data, const Log& log);

}  // namespace tf2onnx
