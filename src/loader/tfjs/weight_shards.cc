#include "loader/tfjs/weight_shards.h"

#include <google/protobuf/io/gzip_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "absl/strings/match.h"
#include "base/checked_math.h"
#include "base/file_kind.h"
#include "base/file_system.h"
#include "base/limits.h"
#include "base/text.h"
#include "ir/element.h"
#include "loader/model_file.h"
#include "onnx_ops/tensor_math.h"
#include "onnx_ops/tensor_movement.h"

namespace tf2onnx {
namespace {

using Shard = std::shared_ptr<const MappedFile>;

bool MayBeGunzipped(std::string_view bytes) {
  return bytes.starts_with("\x1f\x8b\x08") && std::ssize(bytes) <= kMostUnpackedBytes;
}

// The shards of one group, as one run of bytes.
class ShardReader {
 public:
  explicit ShardReader(std::vector<Shard> shards) : shards_(std::move(shards)) {}

  Tensor Take(DType dtype, const Ints& shape) {
    std::vector<Tensor> pieces;
    for (int64_t missing = CheckedMul(ElementCount(shape), SizeOf(dtype)); missing > 0;) {
      if (shard_ == shards_.size()) FailToFit("fewer");
      const std::string_view piece = shards_[shard_]->bytes().substr(used_, missing);
      pieces.push_back(Tensor::View(DType::kUInt8, {std::ssize(piece)}, shards_[shard_], piece));
      missing -= std::ssize(piece);
      used_ += piece.size();
      if (used_ == shards_[shard_]->bytes().size())
        std::tie(shard_, used_) = std::pair(shard_ + 1, 0);
    }
    if (pieces.empty()) return Tensor::FromBytes(dtype, shape, "");
    return Reinterpreted(pieces.size() == 1 ? pieces[0] : Concatenated(pieces, 0), dtype, shape);
  }

  Tensor TakeStrings(const Ints& shape) {
    std::vector<std::string> strings;
    while (std::ssize(strings) < ElementCount(shape))
      strings.emplace_back(Take(DType::kUInt8, Take(DType::kUInt32, {}).ToInts()).Read().view());
    return Tensor::FromStrings(shape, std::move(strings));
  }

  // Further bytes would mean that a shard is of another model, and has moved the weights behind it.
  void RequireEnd() const {
    const auto has_bytes = [](const Shard& shard) { return !shard->bytes().empty(); };
    if (std::ranges::any_of(shards_ | std::views::drop(shard_), has_bytes)) FailToFit("more");
  }

 private:
  [[noreturn]] void FailToFit(const char* how) const {
    std::vector<std::string> names;
    for (const Shard& shard : shards_) {
      RefuseFailedDownload(*shard);
      names.push_back(BaseName(shard->path()));
    }
    FailInvalid("its shards (", ListOf(names), ") have ", how, " bytes than its weights need");
  }

  std::vector<Shard> shards_;
  size_t shard_ = 0;
  size_t used_ = 0;
};

Shard OpenShard(const std::string& name, std::vector<std::string>& files) {
  const std::string folder = ParentPath(files[0]);
  const std::string path = JoinPath(folder, name);
  if (absl::StrContains(name, '\0') || name.starts_with('/') || absl::StrContains(name, "://") ||
      !BelongsToModel(path, folder, files[0]))
    FailInvalid("its shard '", name, "' lies outside the model's folder; copy it beside ",
                BaseName(files[0]), " as a plain file, and list only its name in \"paths\"");
  if (!IsPresent(path)) FailInvalid("its shard ", path, " is missing");
  files.push_back(path);
  return Gunzipped(OpenModelFile(path));
}

ShardedWeight TakeWeight(const ModelJson& entry, ShardReader& shards) {
  if (!IsListOfCounts(entry.at("shape"), kLargestSize))
    FailInvalid("the shape of the weight ", entry.at("name").get<std::string>(),
                " is no list of sizes");
  const auto shape = entry.at("shape").get<Ints>();
  if (std::ssize(shape) > kMaxRank) FailInvalid("a weight has more than ", kMaxRank, " dimensions");
  if (!entry.contains("quantization")) {
    const DType dtype = StoredType(entry);
    return {dtype == DType::kString ? shards.TakeStrings(shape) : shards.Take(dtype, shape)};
  }
  const ModelJson& quantization = entry["quantization"];
  const DType dtype = StoredType(quantization);
  if (dtype == DType::kFloat16) return {shards.Take(dtype, shape)};
  if (dtype != DType::kUInt8 && dtype != DType::kUInt16)
    FailUnsupported("weights that are quantized to ", NameOf(dtype),
                    " are not supported; convert the model that it was made from");
  return {shards.Take(dtype, shape), quantization.at("scale").get<double>(),
          quantization.at("min").get<double>(), true};
}

}  // namespace

Tensor ShardedWeight::As(DType dtype) const {
  if (stored.dtype() == dtype && !is_quantized) return stored;
  if (!IsNumberOrBool(dtype) || !IsNumberOrBool(stored.dtype()))
    FailInvalid("it is ", NameOf(dtype), ", but its weight is ", NameOf(stored.dtype()));
  if (!is_quantized) return Converted(stored, dtype);
  return Tensor::Computed(dtype, stored.shape(), {stored}, [*this, dtype](char* out) {
    std::vector<double> values = stored.ToDoubles();
    for (double& value : values) {
      value = value * scale + offset;
      if (!IsFloat(dtype)) value = std::floor(value + 0.5);
    }
    Tensor::FromDoubles(dtype, stored.shape(), values).CopyTo(out);
  });
}

DType StoredType(const ModelJson& entry) {
  const auto name = entry.at("dtype").get<std::string>();
  const std::optional<DType> dtype = ParseDType(name);
  if (!dtype || (SizeOf(*dtype) == 0 && dtype != DType::kString))
    FailUnsupported("weights of the type ", name,
                    " are not supported; convert the model that it was made from");
  return *dtype;
}

Shard Gunzipped(Shard file) {
  const std::string_view bytes = file->bytes();
  if (!MayBeGunzipped(bytes)) return file;
  google::protobuf::io::ArrayInputStream packed(bytes.data(), static_cast<int>(bytes.size()));
  google::protobuf::io::GzipInputStream stream(&packed);
  std::string unpacked;
  const void* piece = nullptr;
  for (int size = 0; stream.Next(&piece, &size);) {
    unpacked.append(static_cast<const char*>(piece), size);
    if (std::ssize(unpacked) > kMostUnpackedBytes)
      FailUnsupported(file->path(), " unpacks to more than ", kMostUnpackedBytes >> 20,
                      " MiB; unpack it with gunzip");
  }
  // Weights may begin with the same bytes by chance. A whole stream ends with its size.
  const bool is_whole =
      stream.ZlibErrorCode() >= 0 && !unpacked.empty() &&
      Load<uint32_t>(bytes.data() + bytes.size() - sizeof(uint32_t), 0) == unpacked.size();
  return is_whole ? MappedFile::Own(file->path(), std::move(unpacked)) : file;
}

void RefuseFailedDownload(const MappedFile& file) {
  if (MayBeGunzipped(file.bytes()))
    FailInvalid(file.path(), " is gzipped, but damaged or cut short; copy or download it again");
  RefuseStandIn(file);
}

ShardedWeights ReadShards(const ModelJson& manifest, std::vector<std::string>& files) {
  ShardedWeights weights;
  std::set<std::string> names;
  for (const ModelJson& group : manifest) {
    std::vector<Shard> shards;
    for (const ModelJson& path : group.at("paths")) {
      const auto name = path.get<std::string>();
      shards.push_back(OpenShard(name, files));
      // In a download cache, two shards with the same bytes are links to one file.
      const std::string folder = RealPath(JoinPath(ParentPath(files.back()), "."));
      if (!names.insert(JoinPath(folder, BaseName(name))).second)
        FailInvalid("it lists the shard ", name, " twice");
    }
    ShardReader reader(std::move(shards));
    for (const ModelJson& entry : group.at("weights"))
      weights[entry.at("name").get<std::string>()] = TakeWeight(entry, reader);
    reader.RequireEnd();
  }
  return weights;
}

}  // namespace tf2onnx
