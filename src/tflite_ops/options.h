#pragma once

#include <map>
#include <string>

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

// The subgraphs of a node's regions, by the names of their attributes.
using SubgraphIndices = std::map<std::string, int32_t>;

TfliteOptions WriteTfliteOptions(tflite::BuiltinOperator code, const Node& node,
                                 const SubgraphIndices& subgraphs,
                                 flatbuffers::FlatBufferBuilder& out);

}  // namespace tf2onnx
