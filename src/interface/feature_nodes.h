#pragma once

#include <string>

#include "interface/parsed_features.h"

namespace tf2onnx {

// The inputs of one feature. All are as for a batch, also where the model takes one Example.
struct FeatureTensors {
  Value* values = nullptr;
  // How many values each row or step has. Null for a dense feature.
  Value* lengths = nullptr;
  // How many steps each row has. Null but for a feature list.
  Value* steps = nullptr;

  // One that has an entry for each row.
  Value* ByRow() const;
};

// Adds the TensorFlow ops that make a parser's results of such inputs.
class FeatureNodes {
 public:
  FeatureNodes(Graph& graph, std::string scope) : graph_(graph), scope_(std::move(scope)) {}

  // A batch of one Example. The outermost count, which is no input then, is left null in `single`.
  FeatureTensors AsBatch(const ParsedFeature& feature, FeatureTensors single);
  // The size of the first axis, as a vector of one int64.
  Value* RowCountOf(Value* x);
  // The other count where one of them is 1.
  Value* CommonCount(Value* a, Value* b);
  // Repeats `x` if it has just one row.
  Value* WithRows(Value* x, Value* count, const Ints& row_shape);
  // This many empty strings, for the nodes that read the shape of the serialized Examples.
  Value* BlankExamples(Value* count, const Ints& shape);

  // A new tensor for each of `feature.tensors`.
  Values AsParsed(const ParsedFeature& feature, const FeatureTensors& given, bool is_batch);

 private:
  Values Add(const char* op, const Values& inputs, const std::vector<DType>& results,
             Attributes attributes = {});
  // With one result, of the first input's type.
  Value* Like(const char* op, const Values& inputs, Attributes attributes = {});
  Value* Numbers(const Ints& shape, const Ints& values);
  Value* Number(int64_t value) { return Numbers({}, {value}); }
  Value* Vector(const Ints& values) { return Numbers({std::ssize(values)}, values); }
  Value* Splits(Value* counts, Value* items);
  Values DenseParts(const FeatureTensors& given, bool is_batch);
  Values RaggedParts(const FeatureTensors& given);
  Values SparseParts(const FeatureTensors& given, bool is_batch);

  Graph& graph_;
  std::string scope_;
};

}  // namespace tf2onnx
