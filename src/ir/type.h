#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/dim.h"
#include "ir/dtype.h"

namespace tf2onnx {

using Ints = std::vector<int64_t>;
using Dims = std::vector<Dim>;
// Without a value where the rank is unknown.
using Shape = std::optional<Dims>;

// TensorFlow's own limit.
inline constexpr int64_t kMaxRank = 254;

struct Type {
  DType dtype = DType::kUnknown;
  Shape shape;
};

Dims ToDims(const Ints& sizes);
// The sizes, if all of them are known.
std::optional<Ints> StaticSizes(const Shape& shape);
Dim ElementCount(const Dims& dims);
// Fails on a negative size and on overflow.
int64_t ElementCount(const Ints& sizes);
bool SameDims(const Dims& a, const Dims& b);

// Whether one tensor could have both shapes.
bool Compatible(const Shape& a, const Shape& b);
// All that two descriptions of one shape say. Fails where they contradict each other.
Shape Merge(const Shape& a, const Shape& b);
// NumPy's rule. Fails where the shapes can't be broadcast.
Shape Broadcast(const Shape& a, const Shape& b);

// "[1,batch,?]", or "[...]" for an unknown rank.
std::string ToString(const Shape& shape, const Symbols* symbols = nullptr);
std::string ToString(const Type& type, const Symbols* symbols = nullptr);
std::string ToString(const Ints& values);

}  // namespace tf2onnx
