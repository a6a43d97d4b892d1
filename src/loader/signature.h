#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/tensor.h"

namespace tf2onnx {

inline constexpr const char* kDefaultSignature = "serving_default";

struct Signature {
  struct Entry {
    std::string key;
    std::string tensor;
    Type type;
    // For a part of a sparse or ragged tensor, the key of the whole. Otherwise the same as `key`.
    std::string whole_key;
    // What the signature's function calls the tensor, such as "image:0" or "Identity:0". Python
    // tf2onnx goes by these names.
    std::vector<std::string> function_names;
    // What an input is when the caller leaves it out.
    std::optional<Tensor> default_value;
  };
  std::string name;
  // TensorFlow's are sorted by the whole's key, with numbers by value.
  std::vector<Entry> inputs;
  std::vector<Entry> outputs;
  // The node that calls the signature's function. Empty in TensorFlow 1.
  std::string call;
  // Whether it is only the graph's own list of inputs and outputs, in the order of the file.
  bool is_implicit = false;
};

// The entry that has `name` as its key, or else as a function name, with or without ":0".
const Signature::Entry* FindEntry(const std::vector<Signature::Entry>& entries,
                                  std::string_view name);

}  // namespace tf2onnx
