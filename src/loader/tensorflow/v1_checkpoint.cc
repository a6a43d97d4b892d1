#include <list>

#include "absl/container/flat_hash_map.h"
#include "base/error.h"
#include "loader/model_file.h"
#include "loader/tensorflow/checkpoint.h"
#include "loader/tensorflow/sorted_table.h"
#include "loader/tensorflow/tensor_slices.h"
#include "tf_checkpoint.pb.h"
#include "tf_ops/tensor_proto.h"

namespace tf2onnx {
namespace {

tf::SavedTensorSlices Record(SortedTable& table, std::string_view key) {
  const std::optional<std::string_view> bytes = table.Find(key);
  tf::SavedTensorSlices record;
  if (!bytes || !record.ParseFromString(*bytes)) {
    FailDamaged(table.file(), "an entry is missing or malformed");
  }
  return record;
}

class V1Checkpoint : public Checkpoint {
 public:
  explicit V1Checkpoint(const std::vector<std::string>& shards) {
    for (const std::string& path : shards) {
      // Every shard is needed, since only the shard itself lists the tensors in it.
      if (!IsPresent(path))
        FailInvalid("the shard ", path, " is missing; copy it beside the others");
      SortedTable& table = tables_.emplace_back(OpenModelFile(path));
      const tf::SavedTensorSlices header = Record(table, "");
      for (const auto& tensor : header.meta().tensor()) {
        BlamingFile(table.file(), [&] { AddSlices(table, tensor); });
      }
    }
  }

  std::optional<Type> TypeOf(const std::string& key) override {
    const auto found = entries_.find(key);
    if (found == entries_.end()) return std::nullopt;
    return Type{found->second.dtype, ToDims(found->second.shape)};
  }

 private:
  struct Entry {
    DType dtype = DType::kUnknown;
    Ints shape;
    std::vector<Extents> slices;
    // For each slice.
    std::vector<SortedTable*> tables;
  };

  void AddSlices(SortedTable& table, const tf::SavedTensorSlices::SliceMeta& tensor) {
    const Entry listed{FromProto(tensor.type()), StaticShapeFromProto(tensor.shape())};
    Entry& entry = entries_.try_emplace(tensor.name(), listed).first->second;
    if (entry.dtype != listed.dtype || entry.shape != listed.shape) {
      FailInvalid("it gives '", tensor.name(), "' another type than an earlier entry does");
    }
    for (const auto& slice : tensor.slice()) {
      entry.slices.push_back(FromProto(slice));
      entry.tables.push_back(&table);
    }
  }

  Tensor ReadStored(const std::string& key) override {
    const Entry& entry = entries_.at(key);
    const SortedTable& first = entry.tables.empty() ? tables_.front() : *entry.tables[0];
    BlamingFile(first.file(), [&] { CheckCover(entry.shape, entry.slices); });
    std::vector<Tensor> values;
    for (size_t i = 0; i < entry.slices.size(); ++i) {
      const tf::SavedTensorSlices record = Record(*entry.tables[i], SliceKey(key, entry.slices[i]));
      values.push_back(BlamingFile(entry.tables[i]->file(), [&] {
        return FromListedValues(record.data().data(), entry.dtype,
                                SliceShape(entry.slices[i], entry.shape));
      }));
    }
    return FromSlices(entry.shape, entry.slices, values);
  }

  std::list<SortedTable> tables_;
  absl::flat_hash_map<std::string, Entry> entries_;
};

}  // namespace

std::unique_ptr<Checkpoint> OpenV1Checkpoint(const std::vector<std::string>& shards) {
  return std::make_unique<V1Checkpoint>(shards);
}

}  // namespace tf2onnx
