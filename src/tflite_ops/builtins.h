#pragma once

#include <cstdint>
#include <string_view>

#include "tf_ops/target_ops.h"

namespace tf2onnx {

namespace tflite {
// Defined in tflite_generated.h, which is slow to compile.
enum class BuiltinOperator : int32_t;
}  // namespace tflite

// One of TFLite's ops.
struct Builtin {
  tflite::BuiltinOperator code;
  // These three are those of TargetKernel.
  TypeSet types = 0;
  int64_t highest_rank = kMaxRank;
  bool broadcasts = false;
  // The oldest version of the op that has all that we use of it.
  int version = 1;
};

// An emitted op that is no operator. Its result is the tensor of its input, which gets the
// quantization parameters in the attributes "scale", "zero" and "axis".
inline constexpr std::string_view kWithScale = "WithScale";

// Both take the op's name in the IR; see tf_ops/target_ops.h. Null where TFLite lacks the op.
const Builtin* FindBuiltin(std::string_view op);
TargetKernel TfliteKernel(std::string_view op);
// What TFLite calls an op that it has, such as "GATHER" for "GatherV2".
std::string_view BuiltinName(std::string_view op);

}  // namespace tf2onnx
