#include "normalize/state/plain_accesses.h"

#include "absl/strings/strip.h"
#include "ir/match.h"
#include "tf_ops/graph_edits.h"

namespace tf2onnx {
namespace {

Value* Int32(Graph& graph, const Node& write, int64_t number) {
  return AddConst(graph, write.name + "/number", Tensor::FromInts(DType::kInt32, {}, {number}));
}

// TensorFlow has no such scatter on plain tensors. A row that no index names gets a factor of 1.
Value* AfterScaling(Graph& graph, const Node& write, Value* before, std::string_view how,
                    Value* rows) {
  const DType dtype = before->dtype();
  const DType index_type = write.input(1)->dtype();
  Value* flat = AddConst(graph, write.name + "/flat", Tensor::FromInts(DType::kInt32, {1}, {-1}));
  Value* indices =
      AddOpFor(graph, write, "Reshape", {write.input(1), flat}, index_type, {{"T", index_type}});
  Value* shape = AddOpFor(graph, write, "Shape", {before}, DType::kInt32, {{"T", dtype}});
  Value* count = AddOpFor(graph, write, "Gather", {shape, Int32(graph, write, 0)}, DType::kInt32,
                          {{"Tparams", DType::kInt32}, {"Tindices", DType::kInt32}});
  Value* factors = AddOpFor(graph, write, "UnsortedSegmentProd", {rows, indices, count}, dtype,
                            {{"T", dtype}, {"Tindices", index_type}});
  return AddOpFor(graph, write, std::string(how), {before, factors}, dtype, {{"T", dtype}});
}

// `how` is "Update", "Add" and so on. It starts with "Nd" if the indices are tuples, not rows.
Value* AfterScatter(Graph& graph, const Node& write, Value* before, std::string_view how) {
  const bool by_tuples = absl::ConsumePrefix(&how, "Nd");
  const bool scales = !by_tuples && (how == "Mul" || how == "Div");
  if (!scales && !IsOneOf(how, {"Update", "Add", "Sub", "Max", "Min"})) return nullptr;
  const DType dtype = before->dtype();
  const DType index_type = write.input(1)->dtype();
  Value* indices = write.input(1);
  Value* updates = write.input(2);
  if (!by_tuples) {
    // The row indices may have any shape, and a scalar update applies to all of them.
    const Tensor column = Tensor::FromInts(DType::kInt32, {2}, {-1, 1});
    Value* tuples = AddOpFor(graph, write, "ExpandDims", {indices, Int32(graph, write, -1)},
                             index_type, {{"T", index_type}});
    const auto shape_of_rows = [&](Value* at) {
      Value* rows = AddOpFor(graph, write, "GatherNd", {before, at}, dtype,
                             {{"Tparams", dtype}, {"Tindices", index_type}});
      return AddOpFor(graph, write, "Shape", {rows}, DType::kInt32, {{"T", dtype}});
    };
    indices = AddOpFor(graph, write, "Reshape",
                       {indices, AddConst(graph, write.name + "/column", column)}, index_type,
                       {{"T", index_type}});
    updates = AddOpFor(graph, write, "BroadcastTo", {updates, shape_of_rows(tuples)}, dtype,
                       {{"T", dtype}});
    updates =
        AddOpFor(graph, write, "Reshape", {updates, shape_of_rows(indices)}, dtype, {{"T", dtype}});
  }
  if (scales) return AfterScaling(graph, write, before, how, updates);
  return AddOpFor(graph, write, absl::StrCat("TensorScatter", how), {before, indices, updates},
                  dtype, {{"T", dtype}, {"Tindices", index_type}});
}

// The state of a tf.random.Generator is a 128-bit counter followed by a key. Each number drawn
// advances the counter by 256.
Value* AfterRandomDraw(Graph& graph, const Node& write, Value* before) {
  const auto cast = [&](Value* x, DType to) { return AddCastFor(graph, write, x, to); };
  const auto binary = [&](const std::string& op, Value* x, Value* y) {
    return AddTypedOp(graph, op, absl::StrCat(write.name, "/", op), {x, y}, DType::kInt64);
  };
  Value* stride =
      AddConst(graph, write.name + "/stride", Tensor::FromInts(DType::kInt64, {3}, {256, 0, 0}));
  Value* sums = binary("AddV2", before, binary("Mul", cast(write.input(2), DType::kInt64), stride));
  Value* wraps =
      AddOpFor(graph, write, "Less", {cast(sums, DType::kUInt64), cast(before, DType::kUInt64)},
               DType::kBool, {{"T", DType::kUInt64}});
  Value* carries = AddTypedOp(
      graph, "Roll", write.name + "/carries",
      {cast(wraps, DType::kInt64), Int32(graph, write, 1), Int32(graph, write, 0)}, DType::kInt64);
  carries->producer()->attributes.Set("Tshift", DType::kInt32);
  carries->producer()->attributes.Set("Taxis", DType::kInt32);
  return binary("AddV2", sums, carries);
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
  if (op == "RngReadAndSkip" || op == "RngSkip") return AfterRandomDraw(graph, write, before);
  if (op == "StridedSliceAssign") {
    Values inputs = write.inputs();
    inputs[0] = before;
    return AddOpFor(graph, write, "TensorStridedSliceUpdate", inputs, dtype, write.attributes);
  }
  return absl::ConsumePrefix(&op, "Scatter") ? AfterScatter(graph, write, before, op) : nullptr;
}

}  // namespace tf2onnx
