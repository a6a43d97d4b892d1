#include "ir/tensor.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "absl/hash/hash.h"
#include "absl/strings/str_cat.h"
#include "base/checked_math.h"
#include "base/mapped_file.h"
#include "ir/element.h"

namespace tf2onnx {

struct Tensor::Storage {
  static inline std::atomic<int64_t> count = 0;

  // Unlike an address, it is never used again.
  int64_t serial = ++count;
  mutable absl::flat_hash_map<std::string, std::weak_ptr<const Storage>> derived;
  Bytes bytes;
  std::shared_ptr<const MappedFile> file;
  Filler fill;
  // How many recipes one read runs.
  int64_t steps = 0;
  std::optional<Tensor> splat_element;
  std::vector<std::string> strings;
};

namespace {

// A longer recipe is run and its result kept, which bounds both recursion and repeated work.
constexpr int64_t kMostRecipeSteps = 32;

Bytes Run(const Tensor::Filler& fill, int64_t byte_size) {
  auto buffer = std::make_shared_for_overwrite<char[]>(byte_size);
  if (byte_size > 0) fill(buffer.get());
  const std::string_view view(buffer.get(), byte_size);
  return {view, std::move(buffer)};
}

void CheckCount(const Tensor& tensor, int64_t count) {
  if (count != tensor.size()) {
    FailInvalid("a tensor of shape ", ToString(tensor.shape()), " can't hold ", count, " elements");
  }
}

void CheckByteSize(const Tensor& tensor, std::string_view bytes) {
  if (std::ssize(bytes) != tensor.byte_size()) {
    FailInvalid("a tensor of type ", ToString(tensor.type()), " needs ", tensor.byte_size(),
                " bytes, but has ", bytes.size());
  }
}

template <typename From>
Tensor FromValues(DType dtype, Ints shape, const std::vector<From>& values) {
  std::string bytes(values.size() * SizeOf(dtype), '\0');
  VisitElementType(dtype, [&]<typename T>(T) {
    for (size_t i = 0; i < values.size(); ++i) Store(bytes.data(), i, ConvertElement<T>(values[i]));
  });
  return Tensor::FromBytes(dtype, std::move(shape), bytes);
}

template <typename To>
std::vector<To> ToValues(const Tensor& tensor) {
  return VisitElementType(tensor.dtype(), [&]<typename T>(T) {
    const Bytes bytes = tensor.Read();
    std::vector<To> values(tensor.size());
    for (int64_t i = 0; i < tensor.size(); ++i) {
      values[i] = ConvertElement<To>(Load<T>(bytes.data(), i));
    }
    return values;
  });
}

}  // namespace

Tensor::Tensor(DType dtype, Ints shape)
    : dtype_(dtype), shape_(std::move(shape)), size_(ElementCount(shape_)) {
  CheckedMul(size_, SizeOf(dtype));
}

Tensor Tensor::FromBytes(DType dtype, Ints shape, std::string_view bytes) {
  Tensor tensor(dtype, std::move(shape));
  CheckByteSize(tensor, bytes);
  auto storage = std::make_shared<Storage>();
  storage->bytes = Run([bytes](char* out) { std::ranges::copy(bytes, out); }, std::ssize(bytes));
  tensor.storage_ = std::move(storage);
  return tensor;
}

Tensor Tensor::FromInts(DType dtype, Ints shape, const Ints& values) {
  return FromValues(dtype, std::move(shape), values);
}

Tensor Tensor::FromDoubles(DType dtype, Ints shape, const std::vector<double>& values) {
  return FromValues(dtype, std::move(shape), values);
}

Tensor Tensor::FromStrings(Ints shape, std::vector<std::string> values) {
  Tensor tensor(DType::kString, std::move(shape));
  CheckCount(tensor, std::ssize(values));
  auto storage = std::make_shared<Storage>();
  storage->strings = std::move(values);
  tensor.storage_ = std::move(storage);
  return tensor;
}

Tensor Tensor::View(DType dtype, Ints shape, std::shared_ptr<const MappedFile> file,
                    std::string_view bytes) {
  if (std::ssize(bytes) <= kSmallBytes) return FromBytes(dtype, std::move(shape), bytes);
  Tensor tensor(dtype, std::move(shape));
  CheckByteSize(tensor, bytes);
  auto storage = std::make_shared<Storage>();
  storage->bytes = Bytes(bytes, nullptr);
  storage->file = std::move(file);
  tensor.storage_ = std::move(storage);
  return tensor;
}

Tensor Tensor::Splat(const Tensor& element, Ints shape) {
  Tensor tensor(element.dtype(), std::move(shape));
  auto storage = std::make_shared<Storage>();
  storage->splat_element = element.Reshaped({});
  storage->fill = [one = element.Read(), total = tensor.byte_size()](char* out) {
    int64_t done = std::ranges::copy(one.view(), out).out - out;
    for (; done < total; done *= 2) std::memcpy(out + done, out, std::min(done, total - done));
  };
  tensor.storage_ = std::move(storage);
  return tensor;
}

Tensor Tensor::Computed(DType dtype, Ints shape, const std::vector<Tensor>& sources, Filler fill) {
  Tensor tensor(dtype, std::move(shape));
  int64_t steps = 1;
  for (const Tensor& source : sources) steps += source.storage_->steps;
  auto storage = std::make_shared<Storage>();
  if (tensor.is_small() || steps > kMostRecipeSteps) {
    storage->bytes = Run(fill, tensor.byte_size());
  } else {
    storage->fill = std::move(fill);
    storage->steps = steps;
  }
  tensor.storage_ = std::move(storage);
  return tensor;
}

Tensor Tensor::Derived(std::string how, const std::vector<Tensor>& sources, Tensor result) {
  const auto large = std::ranges::find(sources, false, &Tensor::is_small);
  if (result.is_small() || large == sources.end()) return result;
  for (const Tensor& source : sources) {
    absl::StrAppend(&how, ";", ToString(source.type()));
    if (source.is_small() && source.dtype() != DType::kString) {
      absl::StrAppend(&how, source.Read().view());
    } else {
      absl::StrAppend(&how, source.storage_->serial);
    }
  }
  std::weak_ptr<const Storage>& earlier = large->storage_->derived[how];
  if (auto storage = earlier.lock()) result.storage_ = std::move(storage);
  earlier = result.storage_;
  return result;
}

const Tensor* Tensor::splat_element() const {
  return storage_->splat_element ? &*storage_->splat_element : nullptr;
}

Bytes Tensor::Read() const {
  if (storage_->fill) return Run(storage_->fill, byte_size());
  if (!storage_->file) return storage_->bytes;
  // The reader's last copy gives the pages back, so memory holds one weight at a time.
  const auto release = [storage = storage_](const void*) {
    storage->file->Release(storage->bytes.view());
  };
  return {storage_->bytes.view(), std::shared_ptr<const void>(nullptr, release)};
}

void Tensor::CopyTo(char* out) const {
  if (is_recipe()) return storage_->fill(out);
  ReadInPieces([&](std::string_view piece) { out = std::ranges::copy(piece, out).out; });
}

void Tensor::ReadInPieces(const std::function<void(std::string_view)>& take) const {
  if (!storage_->file) return take(Read().view());
  storage_->file->ReadInPieces(storage_->bytes.view(), take);
}

bool Tensor::is_recipe() const { return storage_->fill != nullptr; }

const std::vector<std::string>& Tensor::strings() const { return storage_->strings; }

Ints Tensor::ToInts() const { return ToValues<int64_t>(*this); }

std::vector<double> Tensor::ToDoubles() const { return ToValues<double>(*this); }

Tensor Tensor::Reshaped(Ints shape) const {
  Tensor tensor(dtype_, std::move(shape));
  CheckCount(tensor, size_);
  tensor.storage_ = storage_;
  return tensor;
}

bool Tensor::KnownEqual(const Tensor& other) const {
  if (dtype_ != other.dtype_ || shape_ != other.shape_) return false;
  if (storage_ == other.storage_) return true;
  return is_small() && strings() == other.strings() && Read().view() == other.Read().view();
}

size_t Tensor::Hash() const {
  if (!is_small()) return absl::HashOf(storage_.get());
  return absl::HashOf(dtype_, shape_, Read().view(), strings());
}

}  // namespace tf2onnx
