#pragma once

#include <string>
#include <vector>

#include "emitter/onnx/skeleton.h"
#include "emitter/weight_stream.h"

namespace tf2onnx {

// An ONNX file, with the skeleton's weights inside it.
class ModelBytes {
 public:
  explicit ModelBytes(Skeleton& skeleton);

  int64_t size() const { return size_; }
  void WriteTo(const std::function<void(std::string_view)>& write, const Log& log) const;

 private:
  std::string head_;
  std::vector<FramedWeight> weights_;
  int64_t size_ = 0;
};

}  // namespace tf2onnx
