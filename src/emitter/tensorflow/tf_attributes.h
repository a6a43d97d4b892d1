#pragma once

#include <string>

#include "base/atomic_file.h"
#include "ir/attribute.h"
#include "tf_graph.pb.h"

// From the IR to the parts of TensorFlow's messages.
namespace tf2onnx {

void WriteShape(const Shape& shape, tf::TensorShapeProto& proto);

// Those that start with "_" are left out: a shape hint is wrong once an input has another shape.
void WriteAttributes(const std::string& node, const Attributes& attributes,
                     google::protobuf::RepeatedPtrField<tf::AttrEntry>& entries);

// Returns the size. Fails past 2 GiB.
int64_t WriteMessage(const google::protobuf::Message& message, AtomicFile& file);

}  // namespace tf2onnx
