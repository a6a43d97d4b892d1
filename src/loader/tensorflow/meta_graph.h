#pragma once

#include <memory>

#include "base/mapped_file.h"
#include "loader/tensorflow/tensorflow_model.h"
#include "tf_saved_model.pb.h"

// What checkpoints and SavedModels have in common.
namespace tf2onnx {

// Fills in the model's graph, functions, signatures, restore op and partitioned variables.
void ImportMetaGraph(const std::shared_ptr<const tf::MetaGraphDef>& meta_graph,
                     const std::shared_ptr<const MappedFile>& file, TensorFlowModel& model);

// Sets the model's checkpoint, or the reason why it has none.
void AttachCheckpoint(const std::string& prefix, TensorFlowModel& model);

}  // namespace tf2onnx
