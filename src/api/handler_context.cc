#include "api/handler_call.h"
#include "api/handler_ops.h"
#include "pipeline/report.h"
#include "tf2onnx/handler.h"

namespace tf2onnx {
namespace {

template <typename T>
std::optional<T> AttributeOf(HandlerCall& call, std::string_view name) {
  return call.Try([&] {
    return call.node().has_attr(name) ? std::optional(call.node().attr<T>(name)) : std::nullopt;
  });
}

DType NumberType(std::string_view name) {
  const std::optional<DType> dtype = ParseDType(name);
  if (!dtype || !IsNumberOrBool(*dtype))
    FailUsage("'", name, "' is no type of numbers, such as float32, int64 or bool");
  return *dtype;
}

Tensor TensorOf(DType dtype, const Ints& shape, const std::vector<double>& elements) {
  Tensor tensor = Tensor::FromDoubles(dtype, shape, elements);
  if (!IsFloat(dtype) && tensor.ToDoubles() != elements)
    FailUsage("a constant has a value that ", NameOf(dtype), " can't hold");
  return tensor;
}

struct ToAttribute {
  Attribute operator()(double value) const { return static_cast<float>(value); }
  Attribute operator()(const std::vector<double>& values) const {
    return std::vector<float>(values.begin(), values.end());
  }
  Attribute operator()(const auto& value) const { return value; }
};

}  // namespace

const std::string& HandlerContext::name() const { return call_.node().source().name; }
const std::string& HandlerContext::op() const { return call_.node().op(); }
int64_t HandlerContext::input_count() const { return call_.node().input_count(); }

TensorRef HandlerContext::input(int64_t index) const {
  return call_.Try([&] {
    if (index < 0 || index >= input_count()) FailUsage("the node has no input ", index);
    return call_.Lend(call_.node().input(index));
  });
}

std::optional<bool> HandlerContext::BoolAttribute(std::string_view name) const {
  return AttributeOf<bool>(call_, name);
}

std::optional<int64_t> HandlerContext::IntAttribute(std::string_view name) const {
  return AttributeOf<int64_t>(call_, name);
}

std::optional<float> HandlerContext::FloatAttribute(std::string_view name) const {
  return AttributeOf<float>(call_, name);
}

std::optional<std::string> HandlerContext::StringAttribute(std::string_view name) const {
  return AttributeOf<std::string>(call_, name);
}

std::optional<std::string> HandlerContext::TypeAttribute(std::string_view name) const {
  const std::optional<DType> dtype = AttributeOf<DType>(call_, name);
  return dtype ? std::optional<std::string>(NameOf(*dtype)) : std::nullopt;
}

std::optional<Ints> HandlerContext::IntsAttribute(std::string_view name) const {
  return AttributeOf<Ints>(call_, name);
}

std::optional<std::vector<float>> HandlerContext::FloatsAttribute(std::string_view name) const {
  return AttributeOf<std::vector<float>>(call_, name);
}

std::optional<std::vector<std::string>> HandlerContext::StringsAttribute(
    std::string_view name) const {
  return AttributeOf<std::vector<std::string>>(call_, name);
}

TensorInfo HandlerContext::TypeOf(TensorRef tensor) const {
  return call_.Try([&] {
    const Value* value = call_.ValueOf(tensor);
    return ToTensorInfo(Declare(value->name, value->type));
  });
}

std::optional<std::vector<double>> HandlerContext::ConstantDoubles(TensorRef tensor) const {
  return call_.Try([&] {
    const Value* value = call_.ValueOf(tensor);
    if (!IsNumberOrBool(value->dtype())) FailUsage("it read strings as numbers");
    return value->constant() ? std::optional(value->constant()->ToDoubles()) : std::nullopt;
  });
}

std::optional<Ints> HandlerContext::ConstantInts(TensorRef tensor) const {
  return call_.Try([&] {
    const Value* value = call_.ValueOf(tensor);
    if (!IsInteger(value->dtype())) FailUsage("it read ", NameOf(value->dtype()), " as integers");
    return value->constant() ? std::optional(value->constant()->ToInts()) : std::nullopt;
  });
}

TensorRef HandlerContext::Constant(std::string_view dtype, const Ints& shape,
                                   const std::vector<double>& elements) {
  return call_.Try([&] {
    if (ElementCount(shape) != std::ssize(elements))
      FailUsage("a constant of shape ", ToString(shape), " has ", elements.size(), " elements");
    const Tensor tensor = TensorOf(NumberType(dtype), shape, elements);
    return call_.Lend(call_.node().builder().Constant(tensor));
  });
}

TensorRef HandlerContext::IntVector(const Ints& elements) {
  return call_.Try([&] { return call_.Lend(call_.node().builder().Vector(elements)); });
}

TensorRef HandlerContext::Scalar(double value, TensorRef like) {
  return Constant(TypeOf(like).dtype, {}, {value});
}

TensorRef HandlerContext::Cast(TensorRef tensor, std::string_view dtype) {
  return call_.Try([&] {
    return call_.Lend(call_.node().builder().Cast(call_.ValueOf(tensor), NumberType(dtype)));
  });
}

TensorRef HandlerContext::Op(std::string_view op, const TensorRefs& inputs,
                             const OnnxAttributes& attributes) {
  return MultiOp(op, inputs, 1, attributes)[0];
}

TensorRefs HandlerContext::MultiOp(std::string_view op, const TensorRefs& inputs,
                                   uint16_t output_count, const OnnxAttributes& attributes) {
  TensorRefs results = call_.Try([&] {
    Values values;
    for (const TensorRef input : inputs) values.push_back(call_.OptionalValue(input));
    Attributes converted;
    for (const auto& [key, value] : attributes)
      converted.Set(key, std::visit(ToAttribute(), value));
    TensorRefs outputs;
    for (Value* output : AddHandlerOp(call_.node(), op, values, converted, output_count))
      outputs.push_back(call_.Lend(output));
    return outputs;
  });
  results.resize(output_count);
  return results;
}

void HandlerContext::Warn(const std::string& message) { call_.node().Warn(message); }

}  // namespace tf2onnx
