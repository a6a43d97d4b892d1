#pragma once

#include <memory>

#include "base/mapped_file.h"
#include "ir/tensor.h"
#include "tf_tensor.pb.h"

namespace tf2onnx {

// A reference type gives the type it refers to; one that we don't know gives kUnknown.
DType FromProto(tf::DataType dtype);
Shape FromProto(const tf::TensorShapeProto& proto);
// Fails unless every size is known.
Ints StaticShapeFromProto(const tf::TensorShapeProto& proto);

// A view of `file` where the content lies in it.
Tensor FromProto(const tf::TensorProto& proto, const std::shared_ptr<const MappedFile>& file);
// From the typed value fields alone, which must list every element.
Tensor FromListedValues(const tf::TensorProto& proto, DType dtype, const Ints& shape);

tf::DataType ToProto(DType dtype);

}  // namespace tf2onnx
