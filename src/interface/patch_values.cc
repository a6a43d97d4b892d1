#include "interface/patch_values.h"

#include <cmath>
#include <set>

#include "absl/strings/numbers.h"

namespace tf2onnx {
namespace {

[[noreturn]] void FailToFit(const Json& json, std::string_view wanted) {
  constexpr size_t kLongestShown = 60;
  FailUsage(json.dump().substr(0, kLongestShown), " is not ", wanted);
}

// JSON has no numbers for these.
std::optional<double> NonFinite(const Json& json) {
  double number = 0;
  const bool is_number = json.is_string() && absl::SimpleAtod(json.get<std::string>(), &number);
  return is_number && !std::isfinite(number) ? std::optional(number) : std::nullopt;
}

Tensor ElementFromJson(const Json& json, DType dtype) {
  if (dtype == DType::kString && json.is_string())
    return Tensor::FromStrings({}, {json.get<std::string>()});
  if (dtype == DType::kBool && json.is_boolean())
    return Tensor::FromInts(dtype, {}, {json.get<bool>()});
  if (IsFloat(dtype) && NonFinite(json)) return Tensor::FromDoubles(dtype, {}, {*NonFinite(json)});
  if (IsNumberOrBool(dtype) && dtype != DType::kBool && json.is_number()) {
    const auto number = json.get<double>();
    Tensor element = IsInteger(dtype) && json.is_number_integer()
                         ? Tensor::FromInts(dtype, {}, {json.get<int64_t>()})
                         : Tensor::FromDoubles(dtype, {}, {number});
    const double stored = element.ToDoubles()[0];
    if (IsFloat(dtype) ? std::isfinite(stored) : stored == number) return element;
  }
  FailToFit(json, absl::StrCat("a value of type ", NameOf(dtype)));
}

Tensor Vector(const Json& json, DType dtype) {
  Tensor tensor = TensorFromJson(json, dtype);
  if (tensor.rank() != 1) FailToFit(json, absl::StrCat("a list of ", NameOf(dtype)));
  return tensor;
}

Attribute ListFromJson(const Json& json, DType dtype) {
  const Tensor list = Vector(json, dtype);
  if (list.size() == 0) return Ints();
  if (dtype == DType::kInt64) return list.ToInts();
  if (dtype == DType::kString) return list.strings();
  const std::vector<double> numbers = list.ToDoubles();
  return std::vector<float>(numbers.begin(), numbers.end());
}

Shape ShapeFromJson(const Json& json) {
  if (json.is_null()) return std::nullopt;
  Dims dims;
  for (const int64_t size : Vector(json, DType::kInt64).ToInts())
    dims.push_back(size < 0 ? Dim() : Dim(size));
  return dims;
}

}  // namespace

Json ParseJson(std::string_view text) {
  std::vector<std::set<std::string>> keys;
  const auto check = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth > kMaxRank) FailInvalid("it nests too deep");
    if (event == Json::parse_event_t::object_start) keys.emplace_back();
    if (event == Json::parse_event_t::object_end) keys.pop_back();
    if (event == Json::parse_event_t::key && !keys.back().insert(parsed.get<std::string>()).second)
      FailInvalid("an object has the key ", parsed.dump(), " twice");
    return true;
  };
  try {
    return Json::parse(text, check, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    FailInvalid(ReasonOf(error));
  }
}

Tensor TensorFromJson(const Json& json, DType dtype) {
  Ints shape;
  std::vector<const Json*> level = {&json};
  while (!level.empty() && level[0]->is_array()) {
    shape.push_back(std::ssize(*level[0]));
    std::vector<const Json*> items;
    for (const Json* row : level) {
      if (!row->is_array() || std::ssize(*row) != shape.back())
        FailToFit(*row, absl::StrCat("a list of ", shape.back(), ", like the first row"));
      for (const Json& item : *row) items.push_back(&item);
    }
    level = std::move(items);
  }
  std::string bytes;
  std::vector<std::string> strings;
  for (const Json* item : level) {
    const Tensor element = ElementFromJson(*item, dtype);
    if (dtype == DType::kString) {
      strings.push_back(element.strings()[0]);
    } else {
      bytes += element.Read().view();
    }
  }
  return dtype == DType::kString ? Tensor::FromStrings(shape, strings)
                                 : Tensor::FromBytes(dtype, shape, bytes);
}

Attribute AttributeFromJson(const Json& json, const Attribute& current) {
  using std::holds_alternative;
  if (holds_alternative<int64_t>(current)) return ElementFromJson(json, DType::kInt64).ToInts()[0];
  if (holds_alternative<bool>(current)) return ElementFromJson(json, DType::kBool).ToInts()[0] != 0;
  if (holds_alternative<float>(current))
    return static_cast<float>(ElementFromJson(json, DType::kFloat32).ToDoubles()[0]);
  if (holds_alternative<std::string>(current))
    return ElementFromJson(json, DType::kString).strings()[0];
  if (holds_alternative<Shape>(current)) return ShapeFromJson(json);
  if (const auto* tensor = std::get_if<Tensor>(&current))
    return TensorFromJson(json, tensor->dtype());
  if (holds_alternative<Ints>(current)) return ListFromJson(json, DType::kInt64);
  if (holds_alternative<std::vector<float>>(current)) return ListFromJson(json, DType::kFloat32);
  if (holds_alternative<std::vector<std::string>>(current))
    return ListFromJson(json, DType::kString);
  FailUsage("types and functions can't be patched");
}

}  // namespace tf2onnx
