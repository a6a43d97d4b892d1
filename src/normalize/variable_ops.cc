#include "normalize/variable_ops.h"

#include "absl/strings/strip.h"
#include "ir/match.h"
#include "normalize/graph_edits.h"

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

// `how` is "Update", "Add" and so on, after "Nd" where the indices are tuples and not rows.
Value* AfterScatter(Graph& graph, const Node& write, Value* before, std::string_view how) {
  const bool by_tuples = absl::ConsumePrefix(&how, "Nd");
  if (!IsOneOf(how, {"Update", "Add", "Sub", "Max", "Min"})) return nullptr;
  const DType dtype = before->dtype();
  const DType index_type = write.input(1)->dtype();
  Value* indices = write.input(1);
  Value* updates = write.input(2);
  if (!by_tuples) {
    // Rows may be listed in any shape, and one number may stand for all the updates.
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

}  // namespace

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
  if (op == "StridedSliceAssign") {
    Values inputs = write.inputs();
    inputs[0] = before;
    return AddOp(graph, write, "TensorStridedSliceUpdate", inputs, dtype, write.attributes);
  }
  return absl::ConsumePrefix(&op, "Scatter") ? AfterScatter(graph, write, before, op) : nullptr;
}

}  // namespace tf2onnx
