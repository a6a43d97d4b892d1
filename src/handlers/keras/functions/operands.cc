#include "handlers/keras/functions/operands.h"

#include "onnx_ops/formulas/arrays.h"

namespace tf2onnx::functions {

Argument Parameter(LayerCall& call, int64_t position, std::string_view name) {
  Argument given = call.argument(position, name);
  return given.is_none() ? call.setting(name) : given;
}

Value* FirstOperand(LayerCall& call) { return call.argument(0, "x").tensor(); }

std::string ClassOf(const LayerCall& call) { return call.op().substr(call.op().rfind('.') + 1); }

Ints AxesOrAll(const Argument& axis, const Value* x) {
  return axis.is_none() ? Iota(0, x->rank()) : NormalizeAxes(axis.integers(), x->rank());
}

void RequireRank(const Value* x, int64_t lowest) {
  if (x->rank() < lowest)
    FailInvalid("it needs at least ", lowest, " axes, but is given ", ToString(x->type));
}

std::pair<Value*, int64_t> AlongOrFlat(Builder& b, Value* x, const Argument& axis) {
  if (axis.is_none()) return {AsVector(b, x), 0};
  return {x, NormalizeAxis(axis.integer(), x->rank())};
}

int64_t FixedSize(const Value* x, int64_t axis) {
  const Dim& size = x->dims()[NormalizeAxis(axis, x->rank())];
  if (!size.is_static())
    Fail(ErrorKind::kNotStatic, "axis ", axis, " of its input needs a fixed size");
  return size.value();
}

int64_t CountIn(const Argument& number) {
  if (number.integer() < 0) number.Reject("a count");
  return number.integer();
}

Value* IndexVector(const LayerCall& call, const Argument& list) {
  Builder& b = call.builder();
  return AsVector(b, b.Int64(list.tensor(DType::kInt64)));
}

Value* InTypeOf(const LayerCall& call, const Argument& value, const Value* like) {
  return call.builder().Cast(value.tensor(like->dtype()), like->dtype());
}

Value* Predicate(const LayerCall& call, const std::string& op, const Values& inputs) {
  return call.Tf(op, inputs, {}, DType::kBool);
}

Value* CastTo(const LayerCall& call, Value* x, DType dtype) {
  if (!ExistsInOnnx(dtype)) FailUnsupported(NameOf(dtype), " tensors are not supported");
  return x->dtype() == dtype ? x : call.Tf("Cast", {x}, {}, dtype);
}

Value* FilledLike(Builder& b, Value* x, DType dtype, int value) {
  if (!IsNumberOrBool(dtype)) FailUnsupported(NameOf(dtype), " tensors are not supported");
  return b.Expand(b.Scalar(dtype, value), b.ShapeOf(x));
}

Value* AsLayer(const LayerCall& call, const std::string& layer, Value* x, KerasJson settings,
               const NamedWeights& weights) {
  settings["dtype"] = NameOf(x->dtype());
  CallRecord record = {.version = call.version(),
                       .settings = std::move(settings),
                       .args = KerasJson::array({{{kInputTag, 0}}})};
  Values inputs = {x};
  for (const auto& [role, weight] : weights) {
    record.weight_roles.push_back(role);
    inputs.push_back(weight);
  }
  return call.node().LowerAs(Dialect::kKeras, layer, inputs, ToAttributes(record)).at(0);
}

}  // namespace tf2onnx::functions
