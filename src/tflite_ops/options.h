#pragma once

#include "ir/graph.h"
#include "tflite_generated.h"

// Turns the IR's types and attributes into those of proto/tflite.fbs.
namespace tf2onnx {

// Fails for a type that TFLite lacks.
tflite::TensorType TfliteType(DType dtype);

// Nothing for a type that the IR lacks, such as those of less than a byte.
std::optional<DType> FromTflite(tflite::TensorType type);

// An operator's `builtin_options`.
struct TfliteOptions {
  TfliteOptions() = default;
  template <typename Table>
  TfliteOptions(flatbuffers::Offset<Table> written)
      : kind(tflite::BuiltinOptionsTraits<Table>::enum_value), table(written.Union()) {}

  tflite::BuiltinOptions kind = tflite::BuiltinOptions::NONE;
  flatbuffers::Offset<void> table;
};

TfliteOptions WriteTfliteOptions(tflite::BuiltinOperator code, const Node& node,
                                 flatbuffers::FlatBufferBuilder& out);

}  // namespace tf2onnx
