#include <map>
#include <string>

#include "normalize/passes.h"
#include "tf_ops/graph_edits.h"

namespace tf2onnx {
namespace {

void SplitDraw(Graph& graph, Node& draw, const std::string& stateless_op) {
  const auto add = [&](const std::string& op, const Values& inputs, DType dtype,
                       Attributes attributes) {
    return AddOpFor(graph, draw, op, inputs, dtype, std::move(attributes));
  };
  const auto cast = [&](Value* x, DType to) { return AddCastFor(graph, draw, x, to); };
  const auto ints = [&](const Ints& values) {
    return AddConst(graph, draw.name + "/indices",
                    Tensor::FromInts(DType::kInt32, {std::ssize(values)}, values));
  };
  Value* shape = draw.input(2);
  Value* algorithm = cast(draw.input(1), DType::kInt32);
  Value* count = add("Prod", {cast(shape, DType::kInt64), ints({0})}, DType::kInt64,
                     {{"T", DType::kInt64}, {"Tidx", DType::kInt32}, {"keep_dims", false}});
  Value* state = add("RngReadAndSkip", {draw.input(0), algorithm, cast(count, DType::kUInt64)},
                     DType::kInt64, {});
  state->producer()->control_inputs = draw.control_inputs;
  const auto words = [&](const Ints& positions) {
    return cast(add("Gather", {state, ints(positions)}, DType::kInt64,
                    {{"Tparams", DType::kInt64}, {"Tindices", DType::kInt32}}),
                DType::kUInt64);
  };
  Values inputs = {shape, words({2}), words({0, 1}), algorithm};
  inputs.insert(inputs.end(), draw.inputs().begin() + 3, draw.inputs().end());
  draw.op = stateless_op;
  draw.attributes = {{"dtype", draw.output()->dtype()}, {"Tshape", shape->dtype()}};
  draw.SetInputs(inputs);
}

}  // namespace

void SplitGeneratorDraws(Graph& graph) {
  const std::map<std::string, std::string> stateless_ops = {
      {"StatefulStandardNormalV2", "StatelessRandomNormalV2"},
      {"StatefulTruncatedNormal", "StatelessTruncatedNormalV2"},
      {"StatefulUniform", "StatelessRandomUniformV2"},
      {"StatefulUniformFullInt", "StatelessRandomUniformFullIntV2"},
      {"StatefulUniformInt", "StatelessRandomUniformIntV2"}};
  for (Node& node : graph.nodes()) {
    const auto stateless = stateless_ops.find(node.op);
    if (stateless != stateless_ops.end() && !node.defect) SplitDraw(graph, node, stateless->second);
  }
}

}  // namespace tf2onnx
