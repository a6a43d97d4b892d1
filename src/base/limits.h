#pragma once

#include <cstdint>

// What a model may ask of us, set well above real ones. docs/limits.md explains each.
namespace tf2onnx {

inline constexpr int kDeepestCall = 200;
inline constexpr int64_t kMostNodesAfterInlining = 2'000'000;
// Of those nodes' names and attributes, without the weights that stay in the file.
inline constexpr int64_t kMostBytesAfterInlining = int64_t{1} << 30;

// Protobuf reads messages up to 100 deep, and each region costs three.
inline constexpr int kDeepestRegion = 30;
// Of the source graph, where branches that are never taken count too.
inline constexpr int kDeepestScope = 100;
// How often one loop is lowered until its types, and those of the loops around it, are settled.
inline constexpr int kMostLoopPasses = 1000;

// In a whole model: the tensors of long lists that one number declares, such as `num_split`.
inline constexpr int64_t kMostDeclaredTensors = 1 << 18;
// In a whole model: what constants gain by repeating the last value that they list.
inline constexpr int64_t kMostRepeatedNumberBytes = 1 << 28;
inline constexpr int64_t kMostRepeatedStringBytes = 1 << 26;

// Of any one axis. Sums and products of sizes then stay far from overflowing.
inline constexpr int64_t kLargestSize = int64_t{1} << 48;
// Of a constant that a handler reads, or a list of positions that it writes out.
inline constexpr int64_t kLongestIndexList = 1 << 20;
// Of the steps that a handler writes out one by one: rows of a filter, layers, axes of a Roll.
inline constexpr int64_t kMostUnrolledSteps = 1024;

// Past these three, a computation on constants is left in the model, which is no error.
// A result may have as many elements as its inputs together, or this many.
inline constexpr int64_t kFoldingBudget = 1 << 14;
// Of a result that has more elements than each of its inputs.
inline constexpr int64_t kMostGrownBytes = 1 << 26;
// How many folds may lead to one large constant.
inline constexpr int64_t kLongestFoldChain = 128;

}  // namespace tf2onnx
