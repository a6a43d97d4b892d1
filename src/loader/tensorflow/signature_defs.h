#pragma once

#include <memory>
#include <vector>

#include "base/mapped_file.h"
#include "loader/signature.h"
#include "tf_saved_model.pb.h"

namespace tf2onnx {

// Sorted by name. ONNX has no sparse or ragged tensors, so each gives an entry for each part.
std::vector<Signature> SignaturesOf(const tf::MetaGraphDef& meta_graph,
                                    const std::shared_ptr<const MappedFile>& file);

// Whether there is a signature other than those that only name the init op or the train op.
bool HasSignature(const tf::MetaGraphDef& meta_graph);

}  // namespace tf2onnx
