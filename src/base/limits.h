#pragma once

#include <cstdint>

// Limits on what a model may ask for, set well above what real models need. docs/limits.md explains
// each.
namespace tf2onnx {

inline constexpr int kDeepestCall = 200;
inline constexpr int64_t kMostNodesAfterInlining = 2'000'000;
// The size of those nodes' names and attributes. Weights that stay in the file don't count.
inline constexpr int64_t kMostBytesAfterInlining = int64_t{1} << 30;

// Protobuf reads messages up to 100 deep, and each region costs three.
inline constexpr int kDeepestRegion = 30;
// The calls of layers in a Keras model, with those in its inner models. A call counts once more for
// each kBytesPerLayerCall of its config.
inline constexpr int64_t kMostLayerCalls = 200'000;
inline constexpr int64_t kBytesPerLayerCall = 2000;
// The nesting of a Keras config. Each inner model costs three levels.
inline constexpr int kDeepestJson = 200;
// The nesting of control flow in the source graph, including branches that are never taken.
inline constexpr int kDeepestScope = 100;
// How often one loop is lowered until its types, and those of the loops around it, are settled.
inline constexpr int kMostLoopPasses = 1000;

// The tensors that attributes such as `num_split` declare in long lists, over the whole model.
inline constexpr int64_t kMostDeclaredTensors = 1 << 18;
// A constant may list too few values, and then repeats its last. These limit the bytes that this
// adds, over the whole model.
inline constexpr int64_t kMostRepeatedNumberBytes = 1 << 28;
inline constexpr int64_t kMostRepeatedStringBytes = 1 << 26;

// What one compressed file may unpack to: a gzipped part of a model, or a file of labels.
inline constexpr int64_t kMostUnpackedBytes = 1 << 28;
// A .keras file may unpack to this many times its size, and this many bytes more. Weights barely
// shrink, but the rest of a small model does.
inline constexpr int64_t kMostZipExpansion = 20;
inline constexpr int64_t kFreelyUnpackedBytes = 1 << 24;

// The size of one axis. Sums and products of sizes then stay far from overflowing.
inline constexpr int64_t kLargestSize = int64_t{1} << 48;
// The length of a constant that a handler reads, or of a list of positions that it writes out.
inline constexpr int64_t kLongestIndexList = 1 << 20;
// The steps that a handler writes out one by one: rows of a filter, layers, axes of a Roll.
inline constexpr int64_t kMostUnrolledSteps = 1024;
// The nodes of a reducer or a comparator of an XLA op, and the keys that a comparator may have.
inline constexpr int64_t kMostComputationNodes = 2000;
inline constexpr int64_t kMostSortKeys = 8;
// The nodes that one Loop may become for a runtime without loops.
inline constexpr int64_t kMostUnrolledNodes = 100'000;

// These three limit constant folding. Past them the computation stays in the model, without error.
// A result may have as many elements as its inputs together, or this many.
inline constexpr int64_t kFoldingBudget = 1 << 14;
// The size of a result that has more elements than each of its inputs.
inline constexpr int64_t kMostGrownBytes = 1 << 26;
// How many folds may lead to one large constant.
inline constexpr int64_t kLongestFoldChain = 128;

}  // namespace tf2onnx
