#pragma once

#include <compare>
#include <string_view>

namespace tf2onnx {

// The Keras that wrote a file. The same config can mean something else to another one.
struct KerasVersion {
  int generation = 3;
  int release = 0;
  int fix = 0;
  // Up to 2.3 there were two packages, and this is the one outside TensorFlow.
  bool is_standalone = false;

  auto operator<=>(const KerasVersion&) const = default;
  bool IsAtLeast(int other_generation, int other_release = 0) const {
    return *this >= KerasVersion{other_generation, other_release};
  }
};

// Reads "3.16.0" or "2.2.4-tf". Fails on a text that does not start with a version.
KerasVersion ParseKerasVersion(std::string_view text);

}  // namespace tf2onnx
