#pragma once

#include <map>
#include <memory>

#include "absl/container/flat_hash_map.h"
#include "base/limits.h"
#include "ir/graph.h"
#include "loader/tflite/tflite_file.h"

namespace tf2onnx {

// What the file states. Levels of less than a byte count as a byte, and an unknown type is
// kUnknown.
Type DeclaredType(const tflite::Tensor& tensor);

// Reads each tensor's data and quantization once, however many subgraphs use it.
class TensorReader {
 public:
  explicit TensorReader(const TfliteFile& file) : file_(file) {}

  bool HasData(const tflite::Tensor& tensor) const;
  // A view of the file, unless the elements are sparse, strings or less than a byte.
  Tensor Data(const tflite::Tensor& tensor);
  // Null for plain numbers.
  std::shared_ptr<const Quantization> QuantizationOf(const tflite::SubGraph& subgraph,
                                                     const tflite::Tensor& tensor);

 private:
  Tensor Elements(const tflite::Tensor& tensor, const Ints& shape);
  Tensor Sparse(const tflite::Tensor& tensor, const Ints& shape);
  std::optional<Quantization> ReadQuantization(const tflite::SubGraph& subgraph,
                                               const tflite::Tensor& tensor);
  std::optional<Quantization> ListedParameters(const tflite::Tensor& tensor);
  template <typename Details>
  Quantization ParameterTensors(const tflite::SubGraph& subgraph, const tflite::Tensor& tensor,
                                const Details& details, const Ints& axes);
  void SpendOnCopy(int64_t bytes);

  const TfliteFile& file_;
  // By buffer, type and number of elements.
  std::map<std::tuple<uint32_t, tflite::TensorType, int64_t>, Tensor> elements_;
  absl::flat_hash_map<const tflite::Tensor*, Tensor> sparse_;
  absl::flat_hash_map<const tflite::Tensor*, std::shared_ptr<const Quantization>> quantizations_;
  int64_t copied_bytes_ = 0;
};

}  // namespace tf2onnx
