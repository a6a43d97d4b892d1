#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "handlers/tensorflow/hashing/byte_runs.h"
#include "handlers/tensorflow/hashing/message.h"

// The hash functions of TensorFlow's kernels. Each is defined in the file of its name.
namespace tf2onnx {

inline constexpr int64_t kFarmBlock = 64;
// For strings no longer than that block.
Word FarmHash(const Message& text);
Word FarmHash(const NodeContext& node, const ByteRuns& strings);
uint64_t FarmHash(std::string_view text);

using HashKey = std::array<uint64_t, 2>;
Word SipHash(const NodeContext& node, const ByteRuns& strings, const HashKey& key);
uint64_t SipHash(std::string_view text, const HashKey& key);

// TensorFlow's Hash64.
Word MurmurHash(const NodeContext& node, const ByteRuns& strings);
uint64_t MurmurHash(std::string_view text);

// TensorFlow's FingerprintCat64, which adds a feature to a cross.
Word CrossedWith(const Word& cross, const Word& feature);

}  // namespace tf2onnx
