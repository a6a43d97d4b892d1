#pragma once

#include "handlers/node_context.h"
#include "handlers/tensorflow/hashing/hash_functions.h"

namespace tf2onnx {

struct HashFunction {
  enum class Kind : uint8_t { kFarm, kMurmur, kSip };

  Kind kind = Kind::kFarm;
  // Only SipHash has one.
  HashKey key = {};
};

// The hash of each string as int64: modulo `buckets`, or for 0 all its bits. Refuses strings that
// can't be hashed.
Value* StringHashes(const NodeContext& node, Value* text, const HashFunction& function,
                    int64_t buckets = 0);

// A vector with the hash of each row of a matrix of integers, of which `size` bytes each count.
Value* MemoryHashes(const NodeContext& node, Value* rows, int64_t size,
                    const HashFunction& function);

// `key` is two integers.
HashFunction KeyedHash(const Ints& key);

}  // namespace tf2onnx
