#include "interface/feature_nodes.h"

#include "ir/axes.h"
#include "tf_ops/graph_edits.h"
#include "tf_ops/op_defaults.h"

namespace tf2onnx {

Value* FeatureTensors::ByRow() const {
  if (lengths == nullptr) return values;
  return steps != nullptr ? steps : lengths;
}

Values FeatureNodes::Add(const char* op, const Values& inputs, const std::vector<DType>& results,
                         Attributes attributes) {
  Node* node = graph_.AddNode(op, absl::StrCat(scope_, "/", op), inputs);
  node->attributes = std::move(attributes);
  for (const DType dtype : results) node->AddOutput({dtype, std::nullopt});
  CompleteAndCheck(*node);
  return node->outputs();
}

Value* FeatureNodes::Like(const char* op, const Values& inputs, Attributes attributes) {
  return Add(op, inputs, {inputs[0]->dtype()}, std::move(attributes))[0];
}

Value* FeatureNodes::Numbers(const Ints& shape, const Ints& values) {
  return AddConst(graph_, scope_ + "/Const", Tensor::FromInts(DType::kInt64, shape, values));
}

Value* FeatureNodes::RowCountOf(Value* x) {
  return Like("GatherV2", {Add("Shape", {x}, {DType::kInt64})[0], Vector({0}), Number(0)});
}

FeatureTensors FeatureNodes::AsBatch(const ParsedFeature& feature, FeatureTensors single) {
  if (feature.has_steps)
    single.steps = RowCountOf(feature.is_dense() ? single.values : single.lengths);
  if (feature.is_dense()) single.values = Like("ExpandDims", {single.values, Number(0)});
  if (!feature.is_dense() && !feature.has_steps) single.lengths = RowCountOf(single.values);
  return single;
}

Value* FeatureNodes::CommonCount(Value* a, Value* b) { return Like("BroadcastArgs", {a, b}); }

Value* FeatureNodes::WithRows(Value* x, Value* count, const Ints& row_shape) {
  return Like("BroadcastTo", {x, Like("ConcatV2", {count, Vector(row_shape), Number(0)})});
}

Value* FeatureNodes::BlankExamples(Value* count, const Ints& shape) {
  Value* blank = AddConst(graph_, scope_ + "/Const", Tensor::FromStrings({}, {""}));
  Value* examples = Add("Fill", {count, blank}, {DType::kString})[0];
  return shape.size() == 1 ? examples : Like("Reshape", {examples, Vector(shape)});
}

// The leading 0 is gathered from beyond its vector's end unless the counts add up. That fails the
// run, whose results would otherwise be silently wrong.
Value* FeatureNodes::Splits(Value* counts, Value* items) {
  Value* total = Like("Sum", {counts, Vector({0})}, {{"keep_dims", true}});
  Value* excess = Like("Abs", {Like("Sub", {total, RowCountOf(items)})});
  Value* zero = Like("GatherV2", {Vector({0}), excess, Number(0)});
  zero->producer()->name = scope_ + "/counts_must_add_up";
  return Like("Cumsum", {Like("ConcatV2", {zero, counts, Number(0)}), Number(0)});
}

Values FeatureNodes::DenseParts(const FeatureTensors& given, bool is_batch) {
  Values parts = {given.values};
  if (given.steps != nullptr) parts.push_back(given.steps);
  for (Value*& part : parts) {
    if (!is_batch) part = Like("Squeeze", {part}, {{"squeeze_dims", Ints{0}}});
  }
  return parts;
}

Values FeatureNodes::RaggedParts(const FeatureTensors& given) {
  Value* splits = Splits(given.lengths, given.values);
  if (given.steps == nullptr) return {given.values, splits};
  return {given.values, Splits(given.steps, given.lengths), splits};
}

Values FeatureNodes::SparseParts(const FeatureTensors& given, bool is_batch) {
  const Values ragged = RaggedParts(given);
  Values inputs(ragged.begin() + 1, ragged.end());
  inputs.push_back(ragged[0]);
  Values parts =
      Add("RaggedTensorToSparse", inputs, {DType::kInt64, ragged[0]->dtype(), DType::kInt64});
  parts[1] = ragged[0];
  if (is_batch) return parts;
  Value* inner_axes = Vector(Iota(1, std::ssize(ragged)));
  return {Like("GatherV2", {parts[0], inner_axes, Number(1)}), parts[1],
          Like("GatherV2", {parts[2], inner_axes, Number(0)})};
}

Values FeatureNodes::AsParsed(const ParsedFeature& feature, const FeatureTensors& given,
                              bool is_batch) {
  Values parts;
  if (feature.is_dense()) parts = DenseParts(given, is_batch);
  if (feature.form == ParsedFeature::Form::kSparse) parts = SparseParts(given, is_batch);
  if (feature.form == ParsedFeature::Form::kRagged) parts = RaggedParts(given);
  parts.resize(feature.tensors.size());
  for (size_t i = 0; i < parts.size(); ++i) {
    const DType dtype = feature.tensors[i]->dtype();
    parts[i] = Add(parts[i]->dtype() == dtype ? "Identity" : "Cast", {parts[i]}, {dtype})[0];
  }
  return parts;
}

}  // namespace tf2onnx
