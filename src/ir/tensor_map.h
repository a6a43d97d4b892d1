#pragma once

#include "absl/container/flat_hash_map.h"
#include "ir/tensor.h"

namespace tf2onnx {

struct TensorIdentity {
  size_t operator()(const Tensor& tensor) const { return tensor.Hash(); }
  bool operator()(const Tensor& a, const Tensor& b) const { return a.KnownEqual(b); }
};

// It never reads a large key; see Tensor::KnownEqual().
template <typename T>
using TensorMap = absl::flat_hash_map<Tensor, T, TensorIdentity, TensorIdentity>;

}  // namespace tf2onnx
