#include "loader/tensorflow/checkpoint.h"

namespace tf2onnx {

Tensor Checkpoint::Read(const std::string& key) {
  auto known = results_.find(key);
  if (known == results_.end()) {
    try {
      known = results_.emplace(key, ReadStored(key)).first;
    } catch (const Error& error) {
      known = results_.emplace(key, error).first;
    }
  }
  if (const Error* error = std::get_if<Error>(&known->second)) throw *error;
  return std::get<Tensor>(known->second);
}

}  // namespace tf2onnx
