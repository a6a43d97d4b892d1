#pragma once

#include <vector>

#include "loader/keras/files/keras_files.h"
#include "loader/keras/files/part_source.h"

namespace tf2onnx {

// The weights of all the files that a .weights.json lists, which `shards` has.
std::vector<WeightGroup> ReadShardedWeights(const FilePart& shard_map, PartSource& shards);

}  // namespace tf2onnx
