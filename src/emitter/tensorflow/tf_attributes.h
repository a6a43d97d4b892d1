#pragma once

#include <string>

#include "base/atomic_file.h"
#include "ir/attribute.h"
#include "tf_graph.pb.h"

// Writes parts of the IR into TensorFlow's protobuf messages.
namespace tf2onnx {

void WriteShape(const Shape& shape, tf::TensorShapeProto& proto);

// Skips attributes that start with "_", as a shape hint is wrong once an input's shape changes.
void WriteAttributes(const std::string& node, const Attributes& attributes,
                     google::protobuf::RepeatedPtrField<tf::AttrEntry>& entries);

// Returns the size. Fails past 2 GiB.
int64_t WriteMessage(const google::protobuf::Message& message, AtomicFile& file);

}  // namespace tf2onnx
