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

// What is known of a list of tensors, beyond the type of its elements.
struct ListType {
  Dim length;
  // Until something is stored, the elements' shape is only what the list declares.
  bool has_elements = false;
  // Whether a slot may never have been written. It then reads as zeros.
  bool has_gaps = false;
};

struct Type {
  DType dtype = DType::kUnknown;
  Shape shape;
  // Only for a list, whose elements `dtype` and `shape` then describe.
  std::optional<ListType> list;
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
// What holds for a value that has either shape, or either type.
Shape Join(const Shape& a, const Shape& b);
Type Join(const Type& a, const Type& b);
// Whether the two say the same, and leave the same open.
bool SameType(const Type& a, const Type& b);
// NumPy's rule. Fails where the shapes can't be broadcast.
Shape Broadcast(const Shape& a, const Shape& b);

// "[1,batch,?]", or "[...]" for an unknown rank.
std::string ToString(const Shape& shape, const Symbols* symbols = nullptr);
std::string ToString(const Type& type, const Symbols* symbols = nullptr);
std::string ToString(const Ints& values);

}  // namespace tf2onnx
