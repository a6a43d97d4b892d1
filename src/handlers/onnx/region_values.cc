#include "handlers/onnx/region_values.h"

#include "handlers/onnx/sequence.h"

namespace tf2onnx {

Values RunRegion(const NodeContext& node, Builder& b, const char* name, const Values& inputs,
                 int64_t result_count) {
  Values results = node.Run(b, *node.attr<Region>(name).graph, inputs);
  if (std::ssize(results) != result_count)
    FailInvalid("its ", name, " has ", results.size(), " outputs");
  return results;
}

Value* TensorOfType(Value* value, DType dtype) {
  if (value->dtype() != dtype || value->type.list)
    FailInvalid("expected ", NameOf(dtype), ", got ", ToString(value->type));
  return value;
}

Value* Stackable(Value* value) {
  if (value->dtype() == DType::kString) FailUnsupported("stacking strings is not supported");
  return TensorOfType(value, value->dtype());
}

Unpacking::Unpacking(Builder& b, const Values& values) {
  for (Value* value : values) {
    Values own = {value};
    if (IsSequence(value)) own = Sequence::Of(value).Items(b);
    if (IsEmptyOptional(value)) own.clear();
    forms.push_back({value->dtype(), IsSequence(value), std::ssize(own)});
    tensors.insert(tensors.end(), own.begin(), own.end());
  }
}

Values Unpacking::Packed(Builder& b, const Values& others) const {
  Values values;
  auto next = others.begin();
  for (const Form& form : forms) {
    const Values own(next, next + form.count);
    next += form.count;
    values.push_back(form.is_sequence ? Sequence::OfItems(form.dtype, own).AsValue(b)
                     : own.empty()    ? EmptyOptional(b)
                                      : own[0]);
  }
  return values;
}

}  // namespace tf2onnx
