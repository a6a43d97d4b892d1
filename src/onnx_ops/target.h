#pragma once

#include <cstdint>
#include <string_view>

namespace tf2onnx {

// The first four read ONNX.
enum class Runtime : uint8_t { kOnnxRuntime, kOpenVino, kOpenCv, kTensorRt, kTensorFlow, kLiteRt };

// As its makers write it.
std::string_view NameOf(Runtime runtime);
inline bool ReadsOnnx(Runtime runtime) { return runtime <= Runtime::kTensorRt; }

inline constexpr int kDefaultOpset = 15;
// It brought StringConcat, StringSplit and RegexFullMatch.
inline constexpr int kFirstOpsetWithText = 20;

struct OpsetRange {
  int lowest;
  // Where a conversion without --opset starts.
  int usual;
  int highest;
};
OpsetRange OpsetsOf(Runtime runtime);

// Faults and gaps of a runtime that a handler works around, as only it has the facts to do so, or
// as the optimizer must see the result. Other workarounds are in the legalize folder.
enum class Quirk : uint8_t {
  // Erf turns NaN into 1.
  kErfLosesNaN,
  // A float32 DFT loses digits at lengths that are no power of two.
  kInexactDft,
  // A float32 GroupNormalization takes the variance as mean(x^2) - mean(x)^2, which loses its
  // digits if the mean is large.
  kInexactGroupNorm,
  // The same for LayerNormalization.
  kInexactLayerNorm,
  // ReduceMax and ReduceMin give 0 for no integers, and misorder some int64 values.
  kInexactIntegerExtremes,
  // Pow and ReduceProd compute integers in float64, which neither wraps nor is exact past 2^53.
  kInexactIntegerProducts,
  // Range counts int64 steps in float64, and adds float steps up along with their rounding errors.
  kInexactRange,
  // Det has no float64 kernel.
  kNoFloat64Det,
  // MatMulInteger is missing.
  kNoIntegerProducts,
  // Attention takes only inputs that have an axis for the heads.
  kAttentionNeedsHeadAxis,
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
  // Whether --extra_opset allows the ops of onnxruntime-extensions.
  bool has_extensions = false;

  bool Has(Quirk quirk) const;
};

}  // namespace tf2onnx
