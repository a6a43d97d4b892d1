#include "interface/input_types.h"

#include <algorithm>

#include "ir/feature_parts.h"
#include "tf_ops/variables.h"

namespace tf2onnx {
namespace {

// A cut tensor is fed from outside, so its sizes are tied to nothing above it.
Shape WithoutSymbols(Shape shape) {
  if (shape) std::ranges::replace_if(*shape, &Dim::is_symbolic, Dim());
  return shape;
}

// A queue states the shape of one element, and all but the plain dequeue give a batch of them.
Shape DequeuedShape(const Value& source) {
  const Node& node = *source.producer();
  const auto* shapes =
      node.inputs().empty()
          ? nullptr
          : node.input(0)->producer()->attributes.GetIf<std::vector<Shape>>("shapes");
  if (shapes == nullptr || source.index() >= std::ssize(*shapes)) return std::nullopt;
  Shape shape = (*shapes)[source.index()];
  if (shape && node.inputs().size() > 1) shape->insert(shape->begin(), Dim());
  return shape;
}

// The values of a ragged feature, for example, are as many as the rows have together.
bool MayHaveBatchAxis(const Port& port) {
  const std::optional<FeaturePart> feature = FeaturePart::Of(*port.value->producer());
  return !port.is_state && (!feature || feature->has_batch_axis);
}

bool HasFreeFirstAxis(const Port& port) {
  if (!MayHaveBatchAxis(port)) return false;
  Symbols scratch;
  const Shape shape =
      port.spec.sizes ? port.spec.ResolveShape(scratch) : DeclaredShape(*port.value);
  return shape && !shape->empty() && !(*shape)[0].is_static();
}

// Beside an input with a free batch, one of fixed length is a list of settings and stays as it is.
void ApplyBatch(const Interface& interface, const Port& port, Shape& shape, const Log& log) {
  if (!shape) {
    log.Warn("--batch can't apply to ", port.spec.name, ", whose rank is unknown");
    return;
  }
  if (shape->empty() || (*shape)[0].Is(*interface.batch)) return;
  if ((*shape)[0].is_static() &&
      (port.spec.sizes || std::ranges::any_of(interface.inputs, HasFreeFirstAxis))) {
    log.Notice("--batch leaves ", port.spec.name, " with its fixed shape ", ToString(shape));
    return;
  }
  (*shape)[0] = *interface.batch;
}

}  // namespace

Shape DeclaredShape(const Value& source) {
  if (source.has_rank() || source.producer() == nullptr) return source.type.shape;
  const Node& node = *source.producer();
  if (const Node* variable = VariableBehind(&source);
      variable != nullptr && source.dtype() != DType::kResource) {
    return VariableType(*variable).shape;
  }
  for (const char* name : {"output_shapes", "_output_shapes"}) {
    const auto* shapes = node.attributes.GetIf<std::vector<Shape>>(name);
    if (shapes != nullptr && std::ssize(*shapes) == node.output_count()) {
      return (*shapes)[source.index()];
    }
  }
  return node.op.starts_with("QueueDequeue") ? DequeuedShape(source) : std::nullopt;
}

Shape InputShape(const Interface& interface, const Port& port, const Shape& found, Symbols& symbols,
                 const Log& log) {
  const Shape declared = DeclaredShape(*port.value);
  Shape shape = WithoutSymbols(found);
  if (port.spec.sizes) {
    shape = port.spec.ResolveShape(symbols);
    if (!Compatible(shape, declared)) {
      log.Notice(port.spec.name, " has the shape ", ToString(declared), " in the file; using ",
                 ToString(shape, &symbols));
    }
  } else if (port.value->has_rank()) {
    shape = declared;  // Not its default's shape.
  } else if (port.value->producer()->op == "PlaceholderWithDefault") {
    shape.reset();
  } else if (Compatible(shape, declared)) {
    shape = Merge(shape, declared);
  }
  if (!shape) shape = port.signature_shape;
  if (interface.batch && MayHaveBatchAxis(port)) ApplyBatch(interface, port, shape, log);
  if (shape && std::ssize(*shape) > kMaxRank) {
    FailInvalid("the input ", port.spec.name, " has more than ", kMaxRank, " dimensions");
  }
  return shape;
}

}  // namespace tf2onnx
