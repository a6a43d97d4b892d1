#include <list>

#include "absl/container/flat_hash_map.h"
#include "base/error.h"
#include "base/file_system.h"
#include "base/mapped_file.h"
#include "loader/checkpoint.h"
#include "loader/sorted_table.h"
#include "loader/tensor_proto.h"
#include "loader/tensor_slices.h"
#include "tf_checkpoint.pb.h"

namespace tf2onnx {
namespace {

tf::SavedTensorSlices Record(SortedTable& table, std::string_view key) {
  const std::optional<std::string_view> bytes = table.Find(key);
  tf::SavedTensorSlices record;
  if (!bytes || !record.ParseFromString(*bytes)) {
    FailInvalid(table.path(), " is damaged: an entry is missing or malformed");
  }
  return record;
}

class V1Checkpoint : public Checkpoint {
 public:
  explicit V1Checkpoint(const std::vector<std::string>& shards) {
    for (const std::string& path : shards) {
      // Which tensors a shard holds is written only in that shard, so none can be done without.
      if (!PathExists(path))
        FailInvalid("the shard ", path, " is missing; copy it beside the others");
      SortedTable& table = tables_.emplace_back(MappedFile::Open(path));
      const tf::SavedTensorSlices header = Record(table, "");
      for (const auto& tensor : header.meta().tensor()) {
        Entry& entry = entries_[tensor.name()];
        entry.dtype = FromProto(tensor.type());
        entry.shape = StaticShapeFromProto(tensor.shape());
        for (const auto& slice : tensor.slice())
          entry.slices.emplace_back(&table, FromProto(slice));
      }
    }
  }

  std::optional<Type> TypeOf(const std::string& key) override {
    const auto found = entries_.find(key);
    if (found == entries_.end()) return std::nullopt;
    return Type{found->second.dtype, ToDims(found->second.shape)};
  }

  Tensor Read(const std::string& key) override {
    const Entry& entry = entries_.at(key);
    std::vector<StoredSlice> slices;
    for (const auto& [table, extents] : entry.slices) {
      const tf::SavedTensorSlices record = Record(*table, SliceKey(key, extents));
      slices.push_back({extents, FromTypedValues(record.data().data(), entry.dtype,
                                                 SliceShape(extents, entry.shape))});
    }
    return FromSlices(entry.dtype, entry.shape, slices);
  }

 private:
  struct Entry {
    DType dtype = DType::kUnknown;
    Ints shape;
    std::vector<std::pair<SortedTable*, Extents>> slices;
  };

  std::list<SortedTable> tables_;
  absl::flat_hash_map<std::string, Entry> entries_;
};

}  // namespace

std::unique_ptr<Checkpoint> OpenV1Checkpoint(const std::vector<std::string>& shards) {
  return std::make_unique<V1Checkpoint>(shards);
}

}  // namespace tf2onnx
