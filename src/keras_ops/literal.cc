#include "keras_ops/literal.h"

#include <utility>

#include "keras_ops/call_record.h"

namespace tf2onnx {
namespace {

// The values of nested lists, which must all be equally long.
struct Literal {
  Ints shape;
  std::vector<const KerasJson*> elements;
  bool is_regular = true;

  explicit Literal(const KerasJson& json) {
    for (const KerasJson* first = Untupled(&json); first->is_array();
         first = Untupled(&(*first)[0])) {
      shape.push_back(std::ssize(*first));
      if (first->empty()) break;
    }
    Collect(json, 0);
  }

  static const KerasJson* Untupled(const KerasJson* json) {
    return json->contains(kTupleTag) ? &(*json)[kTupleTag] : json;
  }

  void Collect(const KerasJson& tagged, size_t axis) {
    const KerasJson& json = *Untupled(&tagged);
    if (axis == shape.size()) {
      is_regular = is_regular && json.is_primitive() && !json.is_null();
      elements.push_back(&json);
    } else if (json.is_array() && std::ssize(json) == shape[axis]) {
      for (const KerasJson& item : json) Collect(item, axis + 1);
    } else {
      is_regular = false;
    }
  }

  bool AllAre(bool (KerasJson::*test)() const noexcept) const {
    return std::ranges::all_of(elements, test);
  }

  DType OwnType() const {
    if (elements.empty()) return DType::kFloat32;
    if (AllAre(&KerasJson::is_string)) return DType::kString;
    if (AllAre(&KerasJson::is_boolean)) return DType::kBool;
    if (!AllAre(&KerasJson::is_number_integer)) return DType::kFloat32;
    const auto is_narrow = [](const KerasJson* x) {
      return std::in_range<int32_t>(x->get<int64_t>());
    };
    return std::ranges::all_of(elements, is_narrow) ? DType::kInt32 : DType::kInt64;
  }

  Tensor ToTensor(DType dtype) const {
    if (dtype == DType::kString) return Tensor::FromStrings(shape, Elements<std::string>());
    if (IsInteger(dtype) && AllAre(&KerasJson::is_number_integer))
      return Tensor::FromInts(dtype, shape, Elements<int64_t>());
    return Tensor::FromDoubles(dtype, shape, Elements<double>());
  }

  template <typename T>
  std::vector<T> Elements() const {
    std::vector<T> values;
    values.reserve(elements.size());
    for (const KerasJson* element : elements) {
      if constexpr (std::is_same_v<T, double>) {
        values.push_back(element->is_boolean() ? element->get<bool>() : element->get<T>());
      } else {
        values.push_back(element->get<T>());
      }
    }
    return values;
  }
};

}  // namespace

std::optional<Tensor> LiteralTensor(const KerasJson& json, DType dtype) {
  const Literal values(json);
  if (!values.is_regular) return std::nullopt;
  if (dtype == DType::kUnknown) dtype = values.OwnType();
  const bool fits =
      dtype == DType::kString
          ? values.AllAre(&KerasJson::is_string)
          : IsNumberOrBool(dtype) && std::ranges::none_of(values.elements, &KerasJson::is_string);
  return fits ? std::optional(values.ToTensor(dtype)) : std::nullopt;
}

}  // namespace tf2onnx
