#pragma once

#include <cstdint>

#include "flatbuffers/flatbuffer_builder.h"
#include "ir/graph.h"

// The numbers here, and the fields' positions, are those of TFLite's schema, version 3.
namespace tf2onnx {

inline flatbuffers::voffset_t TfliteField(int position) {
  return flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(position));
}

int8_t TfliteType(DType dtype);

struct TfliteOptions {
  // The member of the union BuiltinOptions; 0 for none.
  uint8_t kind = 0;
  flatbuffers::Offset<void> table;
};
TfliteOptions WriteTfliteOptions(const Node& node, flatbuffers::FlatBufferBuilder& out);

}  // namespace tf2onnx
