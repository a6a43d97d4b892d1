#include "handlers/tensorflow/dialect.h"

#include <algorithm>

#include "handlers/registry.h"

namespace tf2onnx {
namespace {

bool HasComplexOperand(const Node& node) {
  return std::ranges::any_of(node.inputs(), IsComplex, &Value::dtype) ||
         std::ranges::any_of(node.outputs(), IsComplex, &Value::dtype);
}

// Further outputs may be of any type, as long as nothing reads them.
void RequireTensors(const NodeContext& context) {
  const Node& node = context.source();
  for (int64_t i = 0; i < context.input_count(); ++i) {
    if (context.input(i)->type.list) FailUnsupported("it can't take a list");
    if (node.input(i)->dtype() == DType::kVariant && context.input(i)->dtype() != DType::kVariant) {
      FailUnsupported("it can't take a variant");
    }
    if (!ExistsInOnnx(context.input(i)->dtype())) {
      Fail(ErrorKind::kNotStatic, "it reads ", node.input(i)->name);
    }
  }
  if (node.output_count() > 0 && !ExistsInOnnx(StorageType(node.output()->dtype()))) {
    FailUnsupported(NameOf(node.output()->dtype()), " tensors are not supported");
  }
}

const Handler& Choose(const NodeContext& node) {
  const Registry& registry = Registry::BuiltIn();
  const Handler* real = registry.Find(node.op());
  const Handler* complex = registry.Find(node.op(), Operands::kComplex);
  const Handler* lists = registry.Find(node.op(), Operands::kLists);
  const auto is_list = [](const Value* value) { return value->type.list.has_value(); };
  const bool takes_lists =
      std::ranges::any_of(node.inputs(), is_list) ||
      std::ranges::count(node.source().inputs(), DType::kVariant, &Value::dtype) > 0;
  if (lists != nullptr && (real == nullptr || takes_lists)) {
    return *lists;
  }
  if (real == nullptr && complex == nullptr) FailUnsupported(kNoHandler);
  RequireTensors(node);
  const Handler* fitting = HasComplexOperand(node.source()) ? complex : real;
  if (fitting == nullptr) {
    FailUnsupported(real != nullptr ? "complex" : "real", " tensors are not supported");
  }
  return *fitting;
}

}  // namespace

Values Dispatch(NodeContext& node) {
  const Node& source = node.source();
  if (source.defect) Fail(source.defect->kind(), source.defect->what());
  Values results = Choose(node)(node);
  for (size_t i = 0; i < results.size(); ++i) {
    const DType declared = StorageType(source.output(i)->dtype());
    if (results[i]->type.list || !ExistsInOnnx(declared)) continue;
    if (results[i]->dtype() != declared) {
      FailInvalid("it gives ", NameOf(results[i]->dtype()), ", but declares ", NameOf(declared));
    }
  }
  return results;
}

Type LoweredType(const Type& source) {
  Type lowered = {StorageType(source.dtype), source.shape};
  if (IsComplex(source.dtype) && lowered.shape) lowered.shape->emplace_back(2);
  return lowered;
}

Type SourceType(const Value& source, const Type& lowered) {
  if (lowered.list) return {source.dtype(), Dims{}};
  Type type = {source.dtype(), lowered.shape};
  if (IsComplex(type.dtype) && type.shape && !type.shape->empty()) type.shape->pop_back();
  return type;
}

}  // namespace tf2onnx
