#pragma once

#include <string>
#include <vector>

#include "emitter/name_pool.h"

// Names that TensorFlow accepts.
namespace tf2onnx {

// With only the characters that it allows.
std::string ValidNodeName(std::string_view wanted);

// Hands out valid names of nodes that differ in more than their case, as tf.saved_model.load needs.
class TfNamePool {
 public:
  bool Has(std::string_view wanted) const;
  std::string Take(std::string_view wanted);

 private:
  NamePool lower_case_;
};

// A signature's inputs become Python parameters. Those that can't be one, or that would become the
// same one as another, get underscores at the end.
std::vector<std::string> SignatureKeys(const std::vector<std::string>& inputs);

}  // namespace tf2onnx
