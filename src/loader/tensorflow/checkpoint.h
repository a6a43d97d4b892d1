#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/error.h"
#include "ir/tensor.h"

namespace tf2onnx {

// The stored values of variables. An entry is read only when it is asked for.
class Checkpoint {
 public:
  virtual ~Checkpoint() = default;

  // nullopt if there is no such key.
  virtual std::optional<Type> TypeOf(const std::string& key) = 0;
  // The whole tensor, after verifying its checksum. The key must exist.
  Tensor Read(const std::string& key);
  // A hint that these will be read. Another thread may then compute their checksums meanwhile.
  virtual void StartVerifying(const std::vector<std::string>& /*keys*/) {}

 private:
  // Called once for each key, even if several variables are slices of its tensor.
  virtual Tensor ReadStored(const std::string& key) = 0;

  std::map<std::string, std::variant<Tensor, Error>> results_;
};

// The V2 format: `prefix`.index and its data shards.
std::unique_ptr<Checkpoint> OpenBundle(const std::string& prefix);
// The format before TensorFlow 0.12: a table for each shard.
std::unique_ptr<Checkpoint> OpenV1Checkpoint(const std::vector<std::string>& shards);

// The key that marks a checkpoint written by tf.train.Checkpoint, or for a TF2 SavedModel.
inline constexpr const char* kObjectGraphKey = "_CHECKPOINTABLE_OBJECT_GRAPH";

}  // namespace tf2onnx
