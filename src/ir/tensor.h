#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ir/type.h"

namespace tf2onnx {

class MappedFile;

// A tensor's elements in row-major order, valid while this object lives. They may be unaligned.
class Bytes {
 public:
  Bytes() = default;
  Bytes(std::string_view view, std::shared_ptr<const void> owner)
      : view_(view), owner_(std::move(owner)) {}

  const char* data() const { return view_.data(); }
  std::string_view view() const { return view_; }

 private:
  std::string_view view_;
  std::shared_ptr<const void> owner_;
};

// An immutable constant, cheap to copy. Large ones hold no memory: they are a view of a mapped
// file, or a recipe over other tensors that runs each time the elements are read.
class Tensor {
 public:
  // Writes all the elements to its argument.
  using Filler = std::function<void(char*)>;

  // Tensors up to this size are computed at once, and compared and printed by value.
  static constexpr int64_t kSmallBytes = 4096;

  Tensor() = default;

  static Tensor FromBytes(DType dtype, Ints shape, std::string_view bytes);
  static Tensor FromInts(DType dtype, Ints shape, const Ints& values);
  static Tensor FromDoubles(DType dtype, Ints shape, const std::vector<double>& values);
  static Tensor FromStrings(Ints shape, std::vector<std::string> values);
  static Tensor View(DType dtype, Ints shape, std::shared_ptr<const MappedFile> file,
                     std::string_view bytes);
  // The one element of `element`, repeated.
  static Tensor Splat(const Tensor& element, Ints shape);
  // `sources` are the tensors that `fill` reads; they bound how long a recipe may grow.
  static Tensor Computed(DType dtype, Ints shape, const std::vector<Tensor>& sources, Filler fill);

  // Returns `result`, or an earlier tensor that was derived from the same sources in the same way
  // and is still alive. So equal folds share their storage, and KnownEqual() sees it. `how` must
  // say all else that the elements depend on.
  static Tensor Derived(std::string how, const std::vector<Tensor>& sources, Tensor result);

  DType dtype() const { return dtype_; }
  const Ints& shape() const { return shape_; }
  Type type() const { return {dtype_, ToDims(shape_)}; }
  int64_t rank() const { return std::ssize(shape_); }
  int64_t size() const { return size_; }
  int64_t byte_size() const {
    return HasFourBits(dtype_) ? (size_ + 1) / 2 : size_ * SizeOf(dtype_);
  }
  bool is_small() const { return size_ <= kSmallBytes && byte_size() <= kSmallBytes; }
  // The repeated element, for a tensor that Splat() made.
  const Tensor* splat_element() const;

  Bytes Read() const;
  // As Read(), but a recipe needs no buffer of its own.
  void CopyTo(char* out) const;
  // Gives the bytes in order. Only one piece of a view is in memory at a time.
  void ReadInPieces(const std::function<void(std::string_view)>& take) const;
  // Whether a read computes the elements, and so needs memory for all of them.
  bool is_recipe() const;
  const std::vector<std::string>& strings() const;
  Ints ToInts() const;
  std::vector<double> ToDoubles() const;
  Tensor Reshaped(Ints shape) const;

  // Never reads a large tensor: two of those are equal only when they share their storage.
  bool KnownEqual(const Tensor& other) const;
  size_t Hash() const;

 private:
  struct Storage;
  Tensor(DType dtype, Ints shape);

  DType dtype_ = DType::kUnknown;
  Ints shape_;
  int64_t size_ = 0;
  std::shared_ptr<const Storage> storage_;
};

}  // namespace tf2onnx
