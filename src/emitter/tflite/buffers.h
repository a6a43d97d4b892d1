#pragma once

#include <vector>

#include "base/atomic_file.h"
#include "base/log.h"
#include "ir/tensor_map.h"
#include "tflite_generated.h"

namespace tf2onnx {

// The data of a TFLite model. Large weights never enter the builder: they follow the tables in the
// file, and their Buffers are pointed at them when it is written.
class TfliteBuffers {
 public:
  // With `are_outside`, a weight's Buffer has an offset and a size, which reach past 2 GiB.
  // Otherwise it has a vector of the FlatBuffer, which every version of TFLite reads.
  TfliteBuffers(flatbuffers::FlatBufferBuilder& out, bool are_outside);

  // Equal tensors share a buffer.
  uint32_t IndexOf(const Tensor& tensor);
  const std::vector<flatbuffers::Offset<tflite::Buffer>>& tables() const { return tables_; }

  // These two need the builder finished.
  int64_t FileSize() const;
  void WriteFile(AtomicFile& file, const Log& log);

 private:
  struct Weight {
    Tensor tensor;
    flatbuffers::Offset<tflite::Buffer> table;
  };

  void PointAt(const Weight& weight, int64_t start);

  flatbuffers::FlatBufferBuilder& out_;
  bool are_outside_;
  std::vector<flatbuffers::Offset<tflite::Buffer>> tables_;
  std::vector<Weight> weights_;
  TensorMap<uint32_t> indices_;
};

}  // namespace tf2onnx
