#include "loader/keras/files/sharded_weights.h"

#include <set>

#include "loader/keras/files/hdf5_weights.h"

namespace tf2onnx {
namespace {

// The names of the shards. A layer has one, or a list where it did not fit into one.
std::set<std::string> ShardsIn(const KerasJson& json) {
  const KerasJson& weight_map = MemberOrNull(json, "weight_map");
  if (!weight_map.is_object()) FailInvalid("it has no \"weight_map\"");
  std::set<std::string> names;
  for (const KerasJson& entry : weight_map) {
    for (const KerasJson& name : entry) {
      if (!name.is_string() || name.get<std::string>().find_first_of("/\\") != std::string::npos)
        FailInvalid("its \"weight_map\" lists something other than the names of files beside it");
      names.insert(name.get<std::string>());
    }
  }
  return names;
}

}  // namespace

std::vector<WeightGroup> ReadShardedWeights(const FilePart& shard_map, PartSource& shards) {
  const KerasJson json = shard_map.ParseJson();
  std::vector<WeightGroup> groups;
  for (const std::string& name : shard_map.Blaming([&] { return ShardsIn(json); })) {
    const std::optional<FilePart> shard = shards.Open(name);
    if (!shard) {
      FailInvalid(shard_map.name, " lists the shard ", name,
                  ", which is missing; copy or download the whole model again");
    }
    KerasHdf5 contents = ReadKerasHdf5(*shard);
    if (contents.layout != WeightLayout::kByClassAndPosition)
      FailInvalid(shard->name, " is no shard; copy or download the whole model again");
    std::ranges::move(contents.groups, std::back_inserter(groups));
  }
  return shard_map.Blaming([&] { return JoinedByPath(std::move(groups)); });
}

}  // namespace tf2onnx
