#pragma once

#include <cstdint>

namespace tf2onnx {

enum class Runtime : uint8_t { kOnnxRuntime, kTensorFlow, kLiteRt };

// Faults and gaps of a runtime that a handler works around, as only it has the facts to do so, or
// as the optimizer must see the result. Other workarounds are in the legalize folder.
enum class Quirk : uint8_t {
  // Erf turns NaN into 1.
  kErfLosesNaN,
  // A float32 DFT loses digits at lengths that are no power of two.
  kInexactDft,
  // ReduceMax and ReduceMin give 0 for no integers, and misorder some int64 values.
  kInexactIntegerExtremes,
  // Pow and ReduceProd compute integers in float64, which neither wraps nor is exact past 2^53.
  kInexactIntegerProducts,
  // Range counts int64 steps in float64, and adds float steps up along with their rounding errors.
  kInexactRange,
  // Det has no float64 kernel.
  kNoFloat64Det,
  // A pool gives one result instead of none for an input a little shorter than its window.
  kPoolKeepsPartialWindow,
  // From opset 18, Split takes an empty axis only if it is given the sizes of the parts.
  kSplitNeedsSizes,
  // TopK crashes on an input without rows.
  kTopKNeedsRows,
  // A Transpose to channels-last is moved below a linear Resize, which then fails.
  kTransposeBreaksResize,
  // Unique crashes on rows without columns.
  kUniqueNeedsColumns,
  // Where turns a -0 from its first choice into 0.
  kWhereLosesNegativeZero,
};

// What will run the converted model.
struct Target {
  Runtime runtime = Runtime::kOnnxRuntime;
  // The newest ONNX opset whose ops the handlers may rely on.
  int opset = 0;

  // So far, all known quirks are ONNX Runtime's.
  bool Has(Quirk /*quirk*/) const { return runtime == Runtime::kOnnxRuntime; }
};

}  // namespace tf2onnx
