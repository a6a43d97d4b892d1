#include "ir/feature_parts.h"

namespace tf2onnx {
namespace {

// A FunctionRef is the one kind of attribute that holds others.
constexpr const char* kFeaturePart = "_feature_part";

}  // namespace

void FeaturePart::WriteTo(Node& placeholder) const {
  const Attributes fields = {{"examples", examples},
                             {"examples_shape", examples_shape},
                             {"key", key},
                             {"part", part},
                             {"has_steps", has_steps},
                             {"is_ragged", is_ragged},
                             {"has_batch_axis", has_batch_axis},
                             {"is_required", is_required}};
  placeholder.attributes.Set(kFeaturePart, FunctionRef{"", std::make_shared<Attributes>(fields)});
}

std::optional<FeaturePart> FeaturePart::Of(const Node& node) {
  const auto* record = node.attributes.GetIf<FunctionRef>(kFeaturePart);
  if (record == nullptr || record->attributes == nullptr) return std::nullopt;
  const Attributes& fields = *record->attributes;
  return FeaturePart{fields.Get<std::string>("examples"), fields.Get<Ints>("examples_shape"),
                     fields.Get<std::string>("key"),      fields.Get<std::string>("part"),
                     fields.Get<bool>("has_steps"),       fields.Get<bool>("is_ragged"),
                     fields.Get<bool>("has_batch_axis"),  fields.Get<bool>("is_required")};
}

}  // namespace tf2onnx
