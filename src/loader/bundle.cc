#include <limits>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_format.h"
#include "base/file_system.h"
#include "base/mapped_file.h"
#include "loader/byte_reader.h"
#include "loader/checkpoint.h"
#include "loader/sorted_table.h"
#include "loader/tensor_proto.h"
#include "loader/tensor_slices.h"
#include "tf_checkpoint.pb.h"

namespace tf2onnx {
namespace {

template <typename T>
absl::crc32c_t ExtendedBy(absl::crc32c_t crc, T number) {
  return absl::ExtendCrc32c(crc, {reinterpret_cast<const char*>(&number), sizeof(number)});
}

void ExpectChecksum(absl::crc32c_t crc, uint32_t stored) {
  if (Masked(crc) != stored) FailInvalid("its checksum is wrong");
}

// The lengths as varints, a checksum of them, then the bytes. Checksums take lengths at fixed
// width.
Tensor ReadStrings(const Ints& shape, std::string_view bytes, uint32_t checksum) {
  ByteReader reader(bytes);
  std::vector<uint64_t> lengths;
  absl::crc32c_t crc{0};
  for (int64_t left = ElementCount(shape); left > 0; --left) {
    const uint64_t length = lengths.emplace_back(reader.Varint());
    const bool is_short = length <= std::numeric_limits<uint32_t>::max();
    crc = is_short ? ExtendedBy(crc, static_cast<uint32_t>(length)) : ExtendedBy(crc, length);
  }
  ExpectChecksum(absl::ExtendCrc32c(crc, reader.rest()), checksum);
  reader.Fixed32();
  std::vector<std::string> values;
  values.reserve(lengths.size());
  for (const uint64_t length : lengths) values.emplace_back(reader.Take(length));
  return Tensor::FromStrings(shape, std::move(values));
}

absl::crc32c_t ChecksumReleasingPages(const MappedFile& file, std::string_view bytes) {
  constexpr size_t kChunk = size_t{4} << 20;
  absl::crc32c_t crc{0};
  for (size_t done = 0; done < bytes.size(); done += kChunk) {
    crc = absl::ExtendCrc32c(crc, bytes.substr(done, kChunk));
    file.Release(bytes.substr(done, kChunk));
  }
  return crc;
}

class Bundle : public Checkpoint {
 public:
  explicit Bundle(const std::string& prefix)
      : prefix_(prefix), index_(MappedFile::Open(prefix + ".index")) {
    const std::optional<std::string_view> header = index_.Find("");
    if (!header || !header_.ParseFromString(*header)) {
      FailInvalid(index_.path(), " is damaged: it has no header");
    }
    if (header_.endianness() != 0) {
      FailUnsupported(index_.path(), " is big-endian; load and save it again with TensorFlow");
    }
  }

  std::optional<Type> TypeOf(const std::string& key) override {
    const std::optional<tf::BundleEntryProto> entry = key.empty() ? std::nullopt : Find(key);
    if (!entry) return std::nullopt;
    return Type{FromProto(entry->dtype()), FromProto(entry->shape())};
  }

  Tensor Read(const std::string& key) override {
    const tf::BundleEntryProto entry = Find(key).value();
    if (entry.slices().empty()) return ReadEntry(entry);
    std::vector<StoredSlice> slices;
    for (const tf::TensorSliceProto& slice : entry.slices()) {
      const Extents extents = FromProto(slice);
      const std::optional<tf::BundleEntryProto> part = Find(SliceKey(key, extents));
      if (part) slices.push_back({extents, ReadEntry(*part)});
    }
    return FromSlices(FromProto(entry.dtype()), StaticShapeFromProto(entry.shape()), slices);
  }

 private:
  std::optional<tf::BundleEntryProto> Find(const std::string& key) {
    const std::optional<std::string_view> bytes = index_.Find(key);
    if (!bytes) return std::nullopt;
    tf::BundleEntryProto entry;
    if (!entry.ParseFromString(*bytes))
      FailInvalid(index_.path(), " is damaged: an entry is malformed");
    return entry;
  }

  std::shared_ptr<const MappedFile> Shard(int id) {
    std::shared_ptr<const MappedFile>& shard = shards_[id];
    if (shard != nullptr) return shard;
    const std::string path =
        absl::StrFormat("%s.data-%05d-of-%05d", prefix_, id, header_.num_shards());
    if (!PathExists(path))
      FailInvalid("the shard ", path, " is missing; copy it beside ", index_.path());
    return shard = MappedFile::Open(path);
  }

  Tensor ReadEntry(const tf::BundleEntryProto& entry) {
    const DType dtype = FromProto(entry.dtype());
    const Ints shape = StaticShapeFromProto(entry.shape());
    if (dtype != DType::kString && SizeOf(dtype) == 0) {
      FailUnsupported("stored values of type ", NameOf(dtype), " are not supported");
    }
    const std::shared_ptr<const MappedFile> shard = Shard(entry.shard_id());
    try {
      ByteReader reader(shard->bytes());
      reader.Take(entry.offset());
      const std::string_view bytes = reader.Take(entry.size());
      if (dtype == DType::kString) return ReadStrings(shape, bytes, entry.crc32c());
      ExpectChecksum(ChecksumReleasingPages(*shard, bytes), entry.crc32c());
      return Tensor::View(dtype, shape, shard, bytes);
    } catch (const Error& error) {
      FailInvalid(shard->path(), " is damaged: ", error.what(), "; copy or download it again");
    }
  }

  std::string prefix_;
  SortedTable index_;
  tf::BundleHeaderProto header_;
  absl::flat_hash_map<int, std::shared_ptr<const MappedFile>> shards_;
};

}  // namespace

std::unique_ptr<Checkpoint> OpenBundle(const std::string& prefix) {
  return std::make_unique<Bundle>(prefix);
}

}  // namespace tf2onnx
