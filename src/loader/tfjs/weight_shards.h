#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "base/mapped_file.h"
#include "ir/tensor.h"
#include "tf_ops/json_messages.h"

namespace tf2onnx {

// A weight as the shards hold it. It stands for stored * scale + offset.
struct ShardedWeight {
  Tensor stored;
  double scale = 1;
  double offset = 0;
  bool is_quantized = false;

  // The values that it stands for. int64 and float64 weights are stored in 32 bits.
  Tensor As(DType dtype) const;
};

using ShardedWeights = absl::flat_hash_map<std::string, ShardedWeight>;

// The "dtype" of a weight's entry in the manifest, or of its "quantization".
DType StoredType(const ModelJson& entry);

// Reads the weights of a `weightsManifest`, by name, as views of the shards. `files` has the path
// of model.json, and gets those of the shards.
ShardedWeights ReadShards(const ModelJson& manifest, std::vector<std::string>& files);

// Servers send these files gzipped, and some downloads keep them so. Any other is returned as it
// is.
std::shared_ptr<const MappedFile> Gunzipped(std::shared_ptr<const MappedFile> file);

// RefuseStandIn(), for a file that Gunzipped() has returned.
void RefuseFailedDownload(const MappedFile& file);

}  // namespace tf2onnx
