#pragma once

#include <string>
#include <vector>

#include "base/name_pool.h"

// Names that TensorFlow accepts.
namespace tf2onnx {

// Replaces the characters that TensorFlow forbids.
std::string ValidNodeName(std::string_view wanted);

// Hands out valid node names that differ in more than case, as tf.saved_model.load requires.
class TfNamePool {
 public:
  bool Has(std::string_view wanted) const;
  std::string Take(std::string_view wanted);

 private:
  NamePool lower_case_;
};

// TensorFlow turns a signature's input keys into Python parameters. Keys that would be keywords, or
// collide with another, get underscores appended.
std::vector<std::string> SignatureKeys(const std::vector<std::string>& inputs);

}  // namespace tf2onnx
