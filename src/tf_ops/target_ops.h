#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "ir/graph.h"

// The ops that an exported model is made of. In the IR they are called "tf.NAME", and for TFLite
// too they have TensorFlow's names and attributes. TFLite has a few more ops, and its layers take
// their bias as a third input.
namespace tf2onnx {

inline constexpr std::string_view kEmittedPrefix = "tf.";

// Marks a node that TensorFlow must not rewrite.
inline constexpr const char* kKeptAttribute = "_grappler_do_not_remove";

// A bit for each DType.
using TypeSet = uint32_t;
inline constexpr TypeSet Only(DType dtype) { return TypeSet{1} << static_cast<int>(dtype); }

namespace type_sets {
inline constexpr TypeSet kAny = ~TypeSet{0};
inline constexpr TypeSet kBool = Only(DType::kBool);
inline constexpr TypeSet kF32 = Only(DType::kFloat32);
inline constexpr TypeSet kI32 = Only(DType::kInt32);
inline constexpr TypeSet kInts = kI32 | Only(DType::kInt64);
inline constexpr TypeSet kBytes = Only(DType::kInt8) | Only(DType::kUInt8);
inline constexpr TypeSet kIntsUpTo32Bits =
    kBytes | Only(DType::kInt16) | Only(DType::kUInt16) | kI32 | Only(DType::kUInt32);
}  // namespace type_sets

// The tensors that a runtime can run an op on.
struct TargetKernel {
  bool Takes(DType dtype) const { return (types & Only(dtype)) != 0; }

  // The element types of the op's data. Empty where the runtime lacks the op.
  TypeSet types = 0;
  int64_t highest_rank = kMaxRank;
  // If set, `highest_rank` applies only where the operands differ in shape.
  bool broadcasts = false;
};

TargetKernel TensorFlowKernel(std::string_view op);

// Returns NAME for a node whose op is "tf.NAME".
std::optional<std::string_view> EmittedOp(const Node& node);
// The producer of `value`, if its op is "tf." and `op`.
const Node* EmittedAs(const Value* value, std::string_view op);

}  // namespace tf2onnx
