#include "normalize/state/variable_flow.h"

#include <algorithm>

#include "absl/strings/strip.h"
#include "ir/match.h"
#include "tf_ops/flow_ops.h"
#include "tf_ops/graph_edits.h"
#include "tf_ops/variables.h"

namespace tf2onnx {
namespace {

Value* AddOp(Graph& graph, const Node& write, const std::string& op, const Values& inputs,
             DType dtype, Attributes attributes) {
  Node* node = graph.AddNode(op, absl::StrCat(write.name, "/", op), inputs);
  node->attributes = std::move(attributes);
  return node->AddOutput({dtype, std::nullopt});
}

Value* Int32(Graph& graph, const Node& write, int64_t number) {
  return AddConst(graph, write.name + "/number", Tensor::FromInts(DType::kInt32, {}, {number}));
}

// `how` is "Update", "Add" and so on. It starts with "Nd" if the indices are tuples, not rows.
Value* AfterScatter(Graph& graph, const Node& write, Value* before, std::string_view how) {
  const bool by_tuples = absl::ConsumePrefix(&how, "Nd");
  if (!IsOneOf(how, {"Update", "Add", "Sub", "Max", "Min"})) return nullptr;
  const DType dtype = before->dtype();
  const DType index_type = write.input(1)->dtype();
  Value* indices = write.input(1);
  Value* updates = write.input(2);
  if (!by_tuples) {
    // The row indices may have any shape, and a scalar update applies to all of them.
    const Tensor column = Tensor::FromInts(DType::kInt32, {2}, {-1, 1});
    Value* tuples = AddOp(graph, write, "ExpandDims", {indices, Int32(graph, write, -1)},
                          index_type, {{"T", index_type}});
    const auto shape_of_rows = [&](Value* at) {
      Value* rows = AddOp(graph, write, "GatherNd", {before, at}, dtype,
                          {{"Tparams", dtype}, {"Tindices", index_type}});
      return AddOp(graph, write, "Shape", {rows}, DType::kInt32, {{"T", dtype}});
    };
    indices =
        AddOp(graph, write, "Reshape", {indices, AddConst(graph, write.name + "/column", column)},
              index_type, {{"T", index_type}});
    updates =
        AddOp(graph, write, "BroadcastTo", {updates, shape_of_rows(tuples)}, dtype, {{"T", dtype}});
    updates =
        AddOp(graph, write, "Reshape", {updates, shape_of_rows(indices)}, dtype, {{"T", dtype}});
  }
  return AddOp(graph, write, absl::StrCat("TensorScatter", how), {before, indices, updates}, dtype,
               {{"T", dtype}, {"Tindices", index_type}});
}

// The state of a tf.random.Generator is a 128-bit counter followed by a key. Each number drawn
// advances the counter by 256.
Value* AfterRandomDraw(Graph& graph, const Node& write, Value* before) {
  const auto cast = [&](Value* x, DType to) {
    return AddOp(graph, write, "Cast", {x}, to,
                 {{"SrcT", x->dtype()}, {"DstT", to}, {"Truncate", false}});
  };
  const auto binary = [&](const std::string& op, Value* x, Value* y) {
    return AddTypedOp(graph, op, absl::StrCat(write.name, "/", op), {x, y}, DType::kInt64);
  };
  Value* stride =
      AddConst(graph, write.name + "/stride", Tensor::FromInts(DType::kInt64, {3}, {256, 0, 0}));
  Value* sums = binary("AddV2", before, binary("Mul", cast(write.input(2), DType::kInt64), stride));
  Value* wraps =
      AddOp(graph, write, "Less", {cast(sums, DType::kUInt64), cast(before, DType::kUInt64)},
            DType::kBool, {{"T", DType::kUInt64}});
  Value* carries = AddTypedOp(
      graph, "Roll", write.name + "/carries",
      {cast(wraps, DType::kInt64), Int32(graph, write, 1), Int32(graph, write, 0)}, DType::kInt64);
  carries->producer()->attributes.Set("Tshift", DType::kInt32);
  carries->producer()->attributes.Set("Taxis", DType::kInt32);
  return binary("AddV2", sums, carries);
}

// The read's first input must be the variable's value by now.
void TurnIntoPlainRead(Graph& graph, Node& read) {
  Value* value = read.input(0);
  if (read.op == "ReadVariableOp") {
    TurnIntoIdentity(read, value);
  } else if (IsOneOf(read.op, {"VarIsInitializedOp", "IsVariableInitialized"})) {
    TurnIntoConst(read, Tensor::FromInts(DType::kBool, {}, {1}));
  } else if (read.op == "VariableShape") {
    read.op = "Shape";
    read.attributes = {{"T", value->dtype()}, {"out_type", read.output()->dtype()}};
  } else if (read.op == "DisableCopyOnRead") {
    TurnIntoNoOp(read);
  } else {
    const auto* batch_dims = read.attributes.GetIf<int64_t>("batch_dims");
    const int64_t axis = batch_dims != nullptr ? *batch_dims : 0;
    read.attributes = {{"Tparams", value->dtype()}, {"Tindices", read.input(1)->dtype()}};
    read.op = read.op == "ResourceGather" ? "GatherV2" : "GatherNd";
    if (read.op == "GatherNd") return;
    read.attributes.Set("Taxis", DType::kInt32);
    read.attributes.Set("batch_dims", axis);
    read.AddInput(Int32(graph, read, axis));
  }
}

// Returns null for a kind of write that has no counterpart on plain tensors.
Value* ValueAfterWrite(Graph& graph, const Node& write, Value* before) {
  std::string_view op = absl::StripSuffix(absl::StripPrefix(write.op, "Resource"), "VariableOp");
  const DType dtype = before->dtype();
  if (op == "Assign") return write.input(1);
  if (op == "AssignAdd" || op == "AssignSub") {
    return AddTypedOp(graph, op == "AssignAdd" ? "AddV2" : "Sub", write.name,
                      {before, write.input(1)}, dtype);
  }
  if (op == "CountUpTo") {
    Value* one = AddConst(graph, write.name + "/one", Tensor::FromInts(dtype, {}, {1}));
    return AddTypedOp(graph, "AddV2", write.name, {before, one}, dtype);
  }
  if (op == "RngReadAndSkip" || op == "RngSkip") return AfterRandomDraw(graph, write, before);
  if (op == "StridedSliceAssign") {
    Values inputs = write.inputs();
    inputs[0] = before;
    return AddOp(graph, write, "TensorStridedSliceUpdate", inputs, dtype, write.attributes);
  }
  return absl::ConsumePrefix(&op, "Scatter") ? AfterScatter(graph, write, before, op) : nullptr;
}

void WireReads(Graph& graph, VariableFlow::Variable& variable) {
  const VariableAccesses& accesses = variable.accesses;
  Value* initial = accesses.variable->output();
  initial->type = VariableType(*accesses.variable);
  for (Node* alias : accesses.aliases) {
    if (!IsGate(*alias)) TurnIntoIdentity(*alias, alias->input(0));
    alias->attributes.Set("T", initial->dtype());
    for (Value* output : alias->outputs()) output->type.dtype = initial->dtype();
  }
  variable.values = {initial};
  for (const VariableAccesses::Write& write : accesses.writes) {
    variable.values.push_back(
        AddTypedOp(graph, "Identity", write.node->name + "/new_value", {}, initial->dtype()));
  }
  for (const auto& [use, sees, gate] : accesses.reads) {
    if (sees >= 0 && gate == nullptr) use.node->SetInput(use.index, variable.values[sees + 1]);
  }
}

void WireWrites(Graph& graph, const VariableFlow::Variable& variable, VariableFlow& flow) {
  for (size_t i = 0; i < variable.accesses.writes.size(); ++i) {
    const auto [write, is_guarded] = variable.accesses.writes[i];
    Node& result = *variable.values[i + 1]->producer();
    Value* after = is_guarded ? nullptr : ValueAfterWrite(graph, *write, variable.values[i]);
    result.SetInputs({after != nullptr ? after : variable.values[i]});
    if (after != nullptr) continue;
    flow.lost_writes[&result] =
        absl::StrCat(write->name, is_guarded ? " in a branch" : absl::StrCat(" (", write->op, ")"));
    result.op = write->op;
    result.defect = Error(ErrorKind::kUnsupported,
                          absl::StrCat("this kind of write to the variable ",
                                       variable.accesses.variable->name, " is not supported"));
  }
}

// A write's output is the variable's new value. CountUpTo and RngReadAndSkip give the old one.
void RemoveWrites(const VariableFlow::Variable& variable) {
  for (size_t i = 0; i < variable.accesses.writes.size(); ++i) {
    Node& write = *variable.accesses.writes[i].node;
    if (write.output_count() == 0) {
      TurnIntoNoOp(write);
    } else {
      const bool gives_old = write.op.ends_with("CountUpTo") || write.op == "RngReadAndSkip";
      TurnIntoIdentity(write, variable.values[gives_old ? i : i + 1]);
    }
  }
}

}  // namespace

VariableFlow TurnIntoDataFlow(Graph& graph, std::vector<VariableAccesses> variables,
                              const std::vector<Node*>& order) {
  VariableFlow flow;
  // One write's operand may be a read of another variable, so all reads are wired first.
  for (VariableAccesses& accesses : variables)
    WireReads(graph, flow.variables.emplace_back(std::move(accesses)));
  for (const VariableFlow::Variable& variable : flow.variables) WireWrites(graph, variable, flow);
  std::ranges::for_each(flow.variables, RemoveWrites);
  for (Node* node : order) {
    if (IsVariableRead(*node) && !node->defect && node->input(0)->dtype() != DType::kResource)
      TurnIntoPlainRead(graph, *node);
  }
  return flow;
}

}  // namespace tf2onnx
