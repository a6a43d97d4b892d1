// A branch of tf.cond hands its tensors to the same branch of the gradient in optionals. Both
// branches share them, so one optional may hold tensors of different types. Each reader gets a
// copy of the way that its optional takes, for plain tensors of its own type.
#include <map>

#include "ir/match.h"
#include "normalize/passes.h"
#include "tf_ops/flow_ops.h"
#include "tf_ops/graph_edits.h"

namespace tf2onnx {
namespace {

// What a reader takes out of an optional.
struct Lane {
  static constexpr int64_t kHasValue = -1;

  int64_t component;
  DType dtype;
  size_t rank;

  auto operator<=>(const Lane&) const = default;
};

class OptionalUnwrapper {
 public:
  explicit OptionalUnwrapper(Graph& graph) : graph_(graph) {}

  void Unwrap(Node& reader) {
    if (reader.op == "OptionalHasValue") {
      TurnIntoIdentity(reader, Follow(reader.input(0), {Lane::kHasValue, DType::kBool, 0}, 0));
      return;
    }
    const auto& shapes = reader.attributes.Get<std::vector<Shape>>("output_shapes");
    if (std::ssize(shapes) != reader.output_count()) FailInvalid("it lacks a shape");
    Values held;
    std::vector<DType> types;
    for (const Value* output : reader.outputs()) {
      if (output->dtype() == DType::kVariant) return;
      const Shape& shape = shapes[output->index()];
      const Lane lane = {output->index(), output->dtype(), shape ? shape->size() : 0};
      held.push_back(AddTypedOp(graph_, "EnsureShape", reader.name,
                                {Follow(reader.input(0), lane, 0)}, lane.dtype));
      held.back()->producer()->attributes.Set("shape", shape);
      types.push_back(lane.dtype);
    }
    reader.op = "IdentityN";
    reader.attributes = {{"T", types}};
    reader.SetInputs(held);
  }

 private:
  Value* Follow(const Value* optional, const Lane& lane, int depth) {
    constexpr int kLongestWay = 1000;  // Ends a cycle.
    Node& node = *optional->producer();
    if (node.defect || depth > kLongestWay) FailUnsupported("its optional can't be followed");
    const auto key = std::pair(&node, lane);
    if (!copies_.contains(key)) copies_.emplace(key, Copy(node, lane, depth + 1));
    const Values& results = copies_.at(key);
    return results[IsSwitch(node) ? optional->index() : 0];
  }

  Values Copy(Node& node, const Lane& lane, int depth) {
    const bool is_full = node.op == "OptionalFromValue";
    const bool asks_if_full = lane.component == Lane::kHasValue;
    if (asks_if_full && (is_full || node.op == "OptionalNone"))
      return {ConstantAfter(node, Tensor::FromInts(DType::kBool, {}, {is_full}))};
    // Nested conditionals wrap an optional once more for each level.
    const bool is_nested = !asks_if_full && node.inputs().size() == 1 && node.output_count() == 1 &&
                           node.input(0)->dtype() == DType::kVariant;
    if (is_nested && (is_full || node.op == "OptionalGetValue"))
      return {IdentityAfter(node, Follow(node.input(0), lane, depth))};
    if (is_full && lane.component < std::ssize(node.inputs()) &&
        node.input(lane.component)->dtype() == lane.dtype) {
      return {IdentityAfter(node, node.input(lane.component))};
    }
    if (is_full || node.op == "OptionalNone") return {ConstantAfter(node, NeverRead(lane))};
    if (!IsGate(node) && !IsMerge(node) && node.op != "Identity")
      FailUnsupported("its optional comes from a ", node.op);
    Values inputs = node.inputs();
    for (size_t i = 0; i < (IsMerge(node) ? inputs.size() : 1); ++i)
      inputs[i] = Follow(inputs[i], lane, depth);
    Node* copy = graph_.AddNode(node.op, node.name, inputs);
    copy->attributes = node.attributes;
    copy->attributes.Set("T", lane.dtype);
    copy->attributes.Erase("_output_shapes");
    copy->control_inputs = node.control_inputs;
    for (const Value* output : node.outputs()) {
      const DType dtype = output->dtype() == DType::kVariant ? lane.dtype : output->dtype();
      copy->AddOutput({dtype, std::nullopt});
    }
    return copy->outputs();
  }

  static Tensor NeverRead(const Lane& lane) {
    const Ints shape(lane.rank, 0);
    const size_t size = shape.empty() ? 1 : 0;
    if (lane.dtype == DType::kString)
      return Tensor::FromStrings(shape, std::vector<std::string>(size));
    if (!ExistsInOnnx(StorageType(lane.dtype))) FailUnsupported("its optional holds no tensor");
    return Tensor::FromBytes(lane.dtype, shape, std::string(size * SizeOf(lane.dtype), '\0'));
  }

  // The control edges of these two keep the result in the node's branch.
  Value* ConstantAfter(Node& node, Tensor tensor) {
    Value* constant = AddConst(graph_, node.name, std::move(tensor));
    constant->producer()->control_inputs = {&node};
    return constant;
  }

  Value* IdentityAfter(const Node& node, Value* input) {
    Value* identity = AddTypedOp(graph_, "Identity", node.name, {input}, input->dtype());
    identity->producer()->control_inputs = node.control_inputs;
    return identity;
  }

  Graph& graph_;
  std::map<std::pair<const Node*, Lane>, Values> copies_;
};

}  // namespace

void UnwrapOptionals(Graph& graph) {
  OptionalUnwrapper unwrapper(graph);
  for (Node& node : graph.nodes()) {
    if (node.defect || !IsOneOf(node.op, {"OptionalGetValue", "OptionalHasValue"})) continue;
    try {
      unwrapper.Unwrap(node);
    } catch (const Error&) {
      continue;  // It has no handler, and is refused if an output needs it. `freeze` can keep it.
    }
  }
}

}  // namespace tf2onnx
