#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "emitter/weight_stream.h"

namespace tf2onnx {

// The bytes of a protobuf message, whose weights are read only when it is written. Fields may come
// in any order, so one that holds weights can follow the serialized rest.
class StreamedMessage {
 public:
  StreamedMessage() = default;
  explicit StreamedMessage(std::string_view fields) { Add(fields); }

  void Add(std::string_view fields);
  void AddField(int number, const Tensor& bytes);
  void AddField(int number, const StreamedMessage& message);

  int64_t size() const { return size_; }
  void WriteTo(const std::function<void(std::string_view)>& write, const Log& log) const;

 private:
  void AddWeight(const Tensor& tensor);

  std::vector<FramedWeight> weights_;
  // What follows the last weight.
  std::string tail_;
  int64_t size_ = 0;
};

}  // namespace tf2onnx
