#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

namespace tf2onnx {

// What is known of one integer: its value, or `scale * symbol + offset`, or nothing. It describes
// the dimensions of a shape, and the elements of the small tensors that shapes are computed in.
class Dim {
 public:
  Dim() = default;
  Dim(int64_t value) : symbol_(kStatic), offset_(value) {}  // Implicit: shapes read as {1, 3, h}.

  bool is_unknown() const { return symbol_ == kUnknown; }
  bool is_static() const { return symbol_ == kStatic; }
  bool is_symbolic() const { return symbol_ > 0; }
  bool Is(int64_t value) const { return is_static() && offset_ == value; }
  // True only where it is proven, so never for an unknown.
  bool SameAs(const Dim& other) const;
  bool IsNonNegative() const;
  // For maps. Two known sizes have equal keys if they are the same.
  using Key = std::tuple<int, int64_t, int64_t>;
  Key key() const { return {symbol_, scale_, offset_}; }

  int64_t value() const { return offset_; }
  int symbol() const { return symbol_; }
  int64_t scale() const { return scale_; }
  int64_t offset() const { return offset_; }

  // The same integer, now known to be the size of something and so not negative.
  Dim AsSize() const;

  // A result that has no such form, or overflows, is unknown.
  friend Dim operator+(const Dim& a, const Dim& b);
  friend Dim operator*(const Dim& a, const Dim& b);
  friend Dim operator-(const Dim& a, const Dim& b) { return a + b * -1; }
  // Known only where nothing remains.
  Dim DividedExactlyBy(int64_t divisor) const;

 private:
  friend class Symbols;
  static constexpr int kUnknown = -1;
  static constexpr int kStatic = 0;

  int symbol_ = kUnknown;
  bool is_size_ = false;
  int64_t scale_ = 0;
  int64_t offset_ = 0;
};

// Of two descriptions of one integer, the more useful. Older symbols lead back to the inputs.
Dim BetterKnown(const Dim& a, const Dim& b);

// Hands out the symbols of one model. A copy draws on the same supply.
class Symbols {
 public:
  Dim Fresh();
  // The same name gives the same symbol.
  Dim Named(const std::string& name);
  // Only for a plain symbol that Named() made.
  std::optional<std::string> NameOf(const Dim& dim) const;

  // Symbols are numbered from 1, in the order they are made.
  int count() const { return supply_->count; }

 private:
  struct Supply {
    int count = 0;
    std::map<std::string, Dim> named;
    std::map<int, std::string> names;
  };
  std::shared_ptr<Supply> supply_ = std::make_shared<Supply>();
};

}  // namespace tf2onnx
