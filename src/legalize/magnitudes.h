#pragma once

#include "absl/container/flat_hash_map.h"
#include "ir/graph.h"
#include "ir/tensor_map.h"

// How large the float32 values of a model are, as far as its constants tell. An input or an
// activation counts as 1.
namespace tf2onnx {

// Whether float16 holds all whole numbers up to this magnitude, and the magnitude itself with all
// its digits. That leaves room for a factor of 32 before anything overflows.
bool SuitsFloat16(double magnitude);

// Multiplies matrices or windows, with any weights as its second input.
bool IsLayer(const Node& node);

// Divides by a deviation that it measures, and applies a scale.
bool Normalizes(const Node& node);

// Its results have a magnitude of about 1, whatever comes in.
bool Squashes(const Node& node);

class Magnitudes {
 public:
  // For a constant, its largest finite element, which takes reading it once.
  double Of(const Value* value);
  void Set(const Value* value, double magnitude) { values_[value] = magnitude; }

  // Whether float16 suits all that the node takes.
  bool OperandsSuitFloat16(const Node& node);
  // From its operands, which must be known.
  double OfResult(const Node& node);

 private:
  std::vector<double> OfOperands(const Node& node);

  absl::flat_hash_map<const Value*, double> values_;
  TensorMap<double> tensors_;
};

}  // namespace tf2onnx
