#include "ir/type.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "base/checked_math.h"

namespace tf2onnx {
namespace {

bool Contradict(const Dim& a, const Dim& b) {
  return a.is_static() && b.is_static() && a.value() != b.value();
}

Dim JoinDims(const Dim& a, const Dim& b) { return a.SameAs(b) ? a : Dim(); }

bool SameKnowledge(const Dim& a, const Dim& b) {
  return a.SameAs(b) || (a.is_unknown() && b.is_unknown());
}

}  // namespace

Dims ToDims(const Ints& sizes) { return {sizes.begin(), sizes.end()}; }

std::optional<Ints> StaticSizes(const Shape& shape) {
  if (!shape) return std::nullopt;
  Ints sizes;
  for (const Dim& dim : *shape) {
    if (!dim.is_static()) return std::nullopt;
    sizes.push_back(dim.value());
  }
  return sizes;
}

Dim ElementCount(const Dims& dims) {
  Dim count = 1;
  for (const Dim& dim : dims) count = count * dim;
  return count;
}

int64_t ElementCount(const Ints& sizes) {
  // Zeros are left out of the product so that no stride of an empty tensor overflows either.
  int64_t count = 1;
  for (const int64_t size : sizes) {
    if (size < 0) FailInvalid("the shape ", ToString(sizes), " has a negative size");
    if (size > 0) count = CheckedMul(count, size);
  }
  return std::ranges::count(sizes, 0) > 0 ? 0 : count;
}

bool SameDims(const Dims& a, const Dims& b) { return std::ranges::equal(a, b, &Dim::SameAs); }

bool Compatible(const Shape& a, const Shape& b) {
  return !a || !b || std::ranges::equal(*a, *b, std::not_fn(Contradict));
}

Shape Merge(const Shape& a, const Shape& b) {
  if (!a || !b) return a ? a : b;
  if (!Compatible(a, b)) FailInvalid("the shapes ", ToString(a), " and ", ToString(b), " differ");
  Dims merged(a->size());
  std::ranges::transform(*a, *b, merged.begin(), BetterKnown);
  return merged;
}

Shape Join(const Shape& a, const Shape& b) {
  if (!a || !b || a->size() != b->size()) return std::nullopt;
  Dims joined(a->size());
  std::ranges::transform(*a, *b, joined.begin(), JoinDims);
  return joined;
}

Type Join(const Type& a, const Type& b) {
  if (a.dtype != b.dtype || a.list.has_value() != b.list.has_value()) {
    FailInvalid("one value is both ", ToString(a), " and ", ToString(b));
  }
  Type joined = {a.dtype, Join(a.shape, b.shape)};
  if (!a.list) return joined;
  if (a.list->has_elements != b.list->has_elements) {
    joined.shape = a.list->has_elements ? a.shape : b.shape;
  }
  joined.list = {JoinDims(a.list->length, b.list->length),
                 a.list->has_elements || b.list->has_elements,
                 a.list->has_gaps || b.list->has_gaps};
  return joined;
}

bool SameType(const Type& a, const Type& b) {
  if (a.dtype != b.dtype || a.shape.has_value() != b.shape.has_value() ||
      a.list.has_value() != b.list.has_value()) {
    return false;
  }
  return (!a.shape || std::ranges::equal(*a.shape, *b.shape, SameKnowledge)) &&
         (!a.list ||
          (SameKnowledge(a.list->length, b.list->length) &&
           a.list->has_elements == b.list->has_elements && a.list->has_gaps == b.list->has_gaps));
}

Shape Broadcast(const Shape& a, const Shape& b) {
  if (!a || !b) return std::nullopt;
  Dims result = a->size() >= b->size() ? *a : *b;
  const Dims& shorter = a->size() >= b->size() ? *b : *a;
  for (size_t i = 0; i < shorter.size(); ++i) {
    Dim& dim = result[result.size() - shorter.size() + i];
    const Dim& other = shorter[i];
    if (other.Is(1) || dim.SameAs(other)) continue;
    if (!dim.Is(1) && Contradict(dim, other)) {
      FailInvalid("the shapes ", ToString(a), " and ", ToString(b), " can't be broadcast");
    }
    if (dim.Is(1) || other.is_static()) {
      dim = other;
    } else if (!dim.is_static()) {
      dim = Dim();  // Either one may be 1 at run time.
    }
  }
  return result;
}

std::string ToString(const Shape& shape, const Symbols* symbols) {
  if (!shape) return "[...]";
  const auto append = [symbols](std::string* out, const Dim& dim) {
    if (dim.is_static()) {
      absl::StrAppend(out, dim.value());
    } else {
      out->append(symbols != nullptr ? symbols->NameOf(dim).value_or("?") : "?");
    }
  };
  return absl::StrCat("[", absl::StrJoin(*shape, ",", append), "]");
}

std::string ToString(const Type& type, const Symbols* symbols) {
  return absl::StrCat(type.list ? "list of " : "", NameOf(type.dtype),
                      ToString(type.shape, symbols));
}

std::string ToString(const Ints& values) {
  return absl::StrCat("[", absl::StrJoin(values, ","), "]");
}

}  // namespace tf2onnx
