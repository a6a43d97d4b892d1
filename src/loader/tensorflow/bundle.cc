#include <limits>
#include <map>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_format.h"
#include "base/checksum.h"
#include "loader/model_file.h"
#include "loader/tensorflow/byte_reader.h"
#include "loader/tensorflow/checkpoint.h"
#include "loader/tensorflow/early_checksums.h"
#include "loader/tensorflow/sorted_table.h"
#include "loader/tensorflow/tensor_slices.h"
#include "tf_checkpoint.pb.h"
#include "tf_ops/tensor_proto.h"

namespace tf2onnx {
namespace {

template <typename T>
uint32_t ExtendedBy(uint32_t crc, T number) {
  return Checksum({reinterpret_cast<const char*>(&number), sizeof(number)}, crc);
}

void ExpectChecksum(uint32_t crc, uint32_t stored) {
  if (Masked(crc) != stored) FailInvalid("its checksum is wrong");
}

// A string tensor is stored as its lengths (varints), their checksum, and then the bytes. The
// checksums are computed over the lengths at fixed width.
Tensor ReadStrings(const Ints& shape, std::string_view bytes, uint32_t checksum) {
  ByteReader reader(bytes);
  std::vector<uint64_t> lengths;
  uint32_t crc = 0;
  for (int64_t left = ElementCount(shape); left > 0; --left) {
    const uint64_t length = lengths.emplace_back(reader.Varint());
    const bool is_short = length <= std::numeric_limits<uint32_t>::max();
    crc = is_short ? ExtendedBy(crc, static_cast<uint32_t>(length)) : ExtendedBy(crc, length);
  }
  ExpectChecksum(Checksum(reader.rest(), crc), checksum);
  reader.Fixed32();
  std::vector<std::string> values;
  values.reserve(lengths.size());
  for (const uint64_t length : lengths) values.emplace_back(reader.Take(length));
  return Tensor::FromStrings(shape, std::move(values));
}

std::string_view BytesOf(const tf::BundleEntryProto& entry, const MappedFile& shard) {
  ByteReader reader(shard.bytes());
  reader.Take(entry.offset());
  return reader.Take(entry.size());
}

class Bundle : public Checkpoint {
 public:
  explicit Bundle(const std::string& prefix)
      : prefix_(prefix), index_(OpenModelFile(prefix + ".index")) {
    const std::optional<std::string_view> header = index_.Find("");
    if (!header || !header_.ParseFromString(*header)) {
      FailDamaged(index_.file(), "it has no header");
    }
    if (header_.endianness() != 0) {
      FailUnsupported(index_.file().path(),
                      " is big-endian; load and save it again with TensorFlow");
    }
  }

  std::optional<Type> TypeOf(const std::string& key) override {
    const std::optional<tf::BundleEntryProto> entry = key.empty() ? std::nullopt : Find(key);
    if (!entry) return std::nullopt;
    return BlamingFile(index_.file(),
                       [&] { return Type{FromProto(entry->dtype()), FromProto(entry->shape())}; });
  }

  void StartVerifying(const std::vector<std::string>& keys) override {
    std::map<std::pair<int, int64_t>, const std::string*> small_by_place;
    try {
      for (const std::string& key : keys) {
        const std::optional<tf::BundleEntryProto> entry = Find(key);
        if (!entry) continue;
        if (entry->size() <= Tensor::kSmallBytes) {
          small_by_place[{entry->shard_id(), entry->offset()}] = &key;
          continue;
        }
        const std::shared_ptr<const MappedFile> file = OpenShard(entry->shard_id()).file;
        checksums_.Add(file, BytesOf(*entry, *file));
      }
      checksums_.Start();
      // These are copied. In the file's order, each page is loaded once.
      for (const auto& [place, key] : small_by_place) Read(*key);
    } catch (const Error&) {
      return;  // Reading that entry will report it.
    }
  }

 private:
  struct Shard {
    std::shared_ptr<const MappedFile> file;
    // Entries never share bytes, so together they are no larger than the file.
    uint64_t bytes_read = 0;
  };

  Tensor ReadStored(const std::string& key) override {
    const tf::BundleEntryProto entry = Find(key).value();
    const DType dtype = FromProto(entry.dtype());
    if (dtype != DType::kString && SizeOf(dtype) == 0) {
      FailUnsupported("stored values of type ", NameOf(dtype), " are not supported");
    }
    const Ints shape = ShapeOf(entry);
    if (entry.slices().empty()) return ReadEntry(entry, shape);

    std::vector<Extents> slices;
    for (const tf::TensorSliceProto& slice : entry.slices()) slices.push_back(FromProto(slice));
    BlamingFile(index_.file(), [&] { CheckCover(shape, slices); });
    std::vector<Tensor> values;
    for (const Extents& slice : slices) {
      const std::optional<tf::BundleEntryProto> part = Find(SliceKey(key, slice));
      const Ints part_shape = SliceShape(slice, shape);
      if (!part || part->dtype() != entry.dtype() || ShapeOf(*part) != part_shape) {
        FailDamaged(index_.file(), "a slice of a tensor is missing, or of another type");
      }
      values.push_back(ReadEntry(*part, part_shape));
    }
    return FromSlices(shape, slices, values);
  }

  std::optional<tf::BundleEntryProto> Find(const std::string& key) {
    const std::optional<std::string_view> bytes = index_.Find(key);
    if (!bytes) return std::nullopt;
    tf::BundleEntryProto entry;
    if (!entry.ParseFromString(*bytes)) FailDamaged(index_.file(), "an entry is malformed");
    return entry;
  }

  Ints ShapeOf(const tf::BundleEntryProto& entry) const {
    return BlamingFile(index_.file(), [&] { return StaticShapeFromProto(entry.shape()); });
  }

  Shard& OpenShard(int id) {
    if (id < 0 || id >= header_.num_shards()) {
      FailDamaged(index_.file(), "an entry lies in a shard that it does not have");
    }
    Shard& shard = shards_[id];
    if (shard.file != nullptr) return shard;
    const std::string path =
        absl::StrFormat("%s.data-%05d-of-%05d", prefix_, id, header_.num_shards());
    if (!IsPresent(path)) {
      FailInvalid("the shard ", path, " is missing; copy it beside ", index_.file().path());
    }
    shard.file = OpenModelFile(path);
    return shard;
  }

  Tensor ReadEntry(const tf::BundleEntryProto& entry, const Ints& shape) {
    const DType dtype = FromProto(entry.dtype());
    Shard& shard = OpenShard(entry.shard_id());
    return BlamingFile(*shard.file, [&] {
      const std::string_view bytes = BytesOf(entry, *shard.file);
      shard.bytes_read += bytes.size();
      if (shard.bytes_read > shard.file->bytes().size()) FailInvalid("its tensors overlap");
      if (dtype == DType::kString) return ReadStrings(shape, bytes, entry.crc32c());
      ExpectChecksum(checksums_.Of(*shard.file, bytes), entry.crc32c());
      return Tensor::View(dtype, shape, shard.file, bytes);
    });
  }

  std::string prefix_;
  SortedTable index_;
  tf::BundleHeaderProto header_;
  absl::flat_hash_map<int, Shard> shards_;
  EarlyChecksums checksums_;
};

}  // namespace

std::unique_ptr<Checkpoint> OpenBundle(const std::string& prefix) {
  return std::make_unique<Bundle>(prefix);
}

}  // namespace tf2onnx
