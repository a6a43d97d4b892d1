#include "handlers/tensorflow/common/signed_zeros.h"

#include "ir/match.h"

namespace tf2onnx {
namespace {

bool TellsZerosApart(const Node& reader, const Value* x) {
  return IsOneOf(reader.op, {"Angle", "Atan2", "Bitcast", "Inv", "Reciprocal", "Rsqrt"}) ||
         (IsOneOf(reader.op, {"Div", "FloorDiv", "RealDiv", "TruncateDiv", "Xdivy"}) &&
          reader.inputs().back() == x);
}

bool PassesZerosOn(const Node& reader) {
  return IsOneOf(reader.op, {"Cast", "Complex", "ConcatV2", "ExpandDims", "GatherV2", "Identity",
                             "Mul", "Neg", "Pack", "Reshape", "Select", "SelectV2", "Slice",
                             "Squeeze", "StopGradient", "StridedSlice", "Tile", "Transpose"});
}

}  // namespace

bool SignOfZeroMatters(const NodeContext& node) {
  constexpr int kMostReaders = 64;
  if (!IsFloat(node.output_dtype())) return false;
  std::vector<const Value*> reached = {node.source().output()};
  int readers = 0;
  for (size_t i = 0; i < reached.size(); ++i) {
    for (const Use& use : reached[i]->uses()) {
      if (TellsZerosApart(*use.node, reached[i])) return true;
      if (++readers == kMostReaders) return false;
      if (PassesZerosOn(*use.node) && use.node->output_count() == 1) {
        reached.push_back(use.node->output());
      }
    }
  }
  return false;
}

}  // namespace tf2onnx
