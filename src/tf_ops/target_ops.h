#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "onnx_ops/builder.h"
#include "onnx_ops/target.h"

// The ops that an exported model is made of. Both targets use TensorFlow's names and attributes;
// TFLite has a few more, and its layers take their bias as a third input.
namespace tf2onnx {

// Of a node that TensorFlow must not rewrite.
inline constexpr const char* kKeptAttribute = "_grappler_do_not_remove";

// A bit for each DType.
using TypeSet = uint32_t;
inline constexpr TypeSet Only(DType dtype) { return TypeSet{1} << static_cast<int>(dtype); }

struct TargetOp {
  struct Kernel {
    // Of the op's data. None where the target lacks the op.
    TypeSet types = 0;
    int64_t highest_rank = kMaxRank;
  };
  const Kernel& In(Runtime target) const {
    return target == Runtime::kLiteRt ? tflite : tensorflow;
  }

  Kernel tensorflow;
  Kernel tflite;
  // TFLite's BuiltinOperator, and the version that has all that we use of it.
  int builtin = -1;
  int version = 1;
  // Its rank is limited only where the operands differ in shape.
  bool broadcasts = false;
  // The inputs in front of this one are no data.
  int64_t first_data = 0;
};

const TargetOp& FindTargetOp(std::string_view op);
// The op, for a node that Emit() made.
std::optional<std::string_view> EmittedOp(const Node& node);
// The producer of `value`, if Emit() made it as this op.
const Node* EmittedAs(const Value* value, std::string_view op);

Values EmitMany(Builder& b, std::string_view op, const Values& inputs,
                const std::vector<Type>& types, Attributes attributes = {});
Value* Emit(Builder& b, std::string_view op, const Values& inputs, const Type& type,
            Attributes attributes = {});
// With the type of the first input, broadcast over the others.
Value* EmitElementwise(Builder& b, std::string_view op, const Values& inputs,
                       Attributes attributes = {});

}  // namespace tf2onnx
