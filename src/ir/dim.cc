#include "ir/dim.h"

namespace tf2onnx {

bool Dim::SameAs(const Dim& other) const {
  return !is_unknown() && symbol_ == other.symbol_ && scale_ == other.scale_ &&
         offset_ == other.offset_;
}

bool Dim::IsNonNegative() const { return is_static() ? offset_ >= 0 : is_size_; }

Dim Dim::AsSize() const {
  Dim size = *this;
  size.is_size_ = is_symbolic();
  return size;
}

Dim operator+(const Dim& a, const Dim& b) {
  if (a.is_unknown() || b.is_unknown()) return {};
  if (a.is_symbolic() && b.is_symbolic() && a.symbol_ != b.symbol_) return {};
  Dim sum;
  if (__builtin_add_overflow(a.scale_, b.scale_, &sum.scale_) ||
      __builtin_add_overflow(a.offset_, b.offset_, &sum.offset_)) {
    return {};
  }
  if (sum.scale_ == 0) return sum.offset_;
  sum.symbol_ = a.is_symbolic() ? a.symbol_ : b.symbol_;
  sum.is_size_ = a.IsNonNegative() && b.IsNonNegative();
  return sum;
}

Dim operator*(const Dim& a, const Dim& b) {
  if (a.Is(0) || b.Is(0)) return 0;
  if (a.is_unknown() || b.is_unknown() || (a.is_symbolic() && b.is_symbolic())) return {};
  Dim product = a.is_symbolic() ? a : b;
  const int64_t factor = a.is_symbolic() ? b.offset_ : a.offset_;
  if (__builtin_mul_overflow(product.scale_, factor, &product.scale_) ||
      __builtin_mul_overflow(product.offset_, factor, &product.offset_)) {
    return {};
  }
  product.is_size_ = product.is_size_ && factor > 0;
  return product;
}

Dim Dim::DividedExactlyBy(int64_t divisor) const {
  if (is_unknown() || divisor <= 0 || scale_ % divisor != 0 || offset_ % divisor != 0) return {};
  Dim quotient = *this;
  quotient.scale_ /= divisor;
  quotient.offset_ /= divisor;
  return quotient;
}

Dim BetterKnown(const Dim& a, const Dim& b) {
  if (a.is_unknown()) return b;
  return b.is_unknown() || a.symbol() <= b.symbol() ? a : b;
}

Dim Symbols::Fresh() {
  Dim dim;
  dim.symbol_ = ++supply_->count;
  dim.scale_ = 1;
  return dim;
}

Dim Symbols::Named(const std::string& name) {
  const auto [entry, is_new] = supply_->named.try_emplace(name);
  if (is_new) {
    entry->second = Fresh().AsSize();
    supply_->names[entry->second.symbol()] = name;
  }
  return entry->second;
}

std::optional<std::string> Symbols::NameOf(const Dim& dim) const {
  const auto found = supply_->names.find(dim.symbol());
  if (found == supply_->names.end() || dim.scale() != 1 || dim.offset() != 0) return std::nullopt;
  return found->second;
}

}  // namespace tf2onnx
