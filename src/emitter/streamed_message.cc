#include "emitter/streamed_message.h"

#include <utility>

#include "base/checked_math.h"
#include "emitter/wire_format.h"

namespace tf2onnx {

void StreamedMessage::Add(std::string_view fields) {
  tail_ += fields;
  size_ = CheckedAdd(size_, std::ssize(fields));
}

void StreamedMessage::AddWeight(const Tensor& tensor) {
  weights_.push_back({std::exchange(tail_, {}), tensor});
  size_ = CheckedAdd(size_, tensor.byte_size());
}

void StreamedMessage::AddField(int number, const Tensor& bytes) {
  Add(FieldHeader(number, bytes.byte_size()));
  AddWeight(bytes);
}

void StreamedMessage::AddField(int number, const StreamedMessage& message) {
  Add(FieldHeader(number, message.size()));
  for (const auto& [prefix, tensor] : message.weights_) {
    Add(prefix);
    AddWeight(tensor);
  }
  Add(message.tail_);
}

void StreamedMessage::WriteTo(const std::function<void(std::string_view)>& write,
                              const Log& log) const {
  StreamWeights(weights_, log, write);
  write(tail_);
}

}  // namespace tf2onnx
