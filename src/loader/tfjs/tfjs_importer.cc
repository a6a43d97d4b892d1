#include "loader/tfjs/tfjs_importer.h"

#include "absl/strings/strip.h"
#include "loader/defects.h"
#include "loader/tfjs/graph_repairs.h"
#include "tf_ops/graph_edits.h"

namespace tf2onnx {
namespace {

tf::OpDef PreluSignature() {
  tf::OpDef prelu;
  prelu.set_name("Prelu");
  // It was a Relu, and its readers still call its output so.
  prelu.add_output_arg()->set_name("activations");
  prelu.mutable_output_arg(0)->set_type(tf::DT_FLOAT);
  for (const char* name : {"features", "alpha"}) {
    tf::OpDef::ArgDef& input = *prelu.add_input_arg();
    input.set_name(name);
    input.set_type(tf::DT_FLOAT);
  }
  return prelu;
}

// Makes the node compute its floats from the narrow weight, so that the converted model stays
// small.
void WidenAtRunTime(Graph& graph, Node& node, const ShardedWeight& weight) {
  const auto constant = [&](const char* name, const Tensor& tensor) {
    Value* value = AddConst(graph, absl::StrCat(node.name, "/", name), tensor);
    // The edges keep a constant in its loop or branch.
    value->producer()->control_inputs = node.control_inputs;
    return value;
  };
  const auto step = [&](const char* op, Value* x, const char* name, double number) {
    return AddTypedOp(graph, op, absl::StrCat(node.name, "/", op),
                      {x, constant(name, Tensor::FromDoubles(DType::kFloat32, {}, {number}))},
                      DType::kFloat32);
  };
  Node& cast = *graph.AddNode("Cast", node.name + "/Cast", {constant("stored", weight.stored)});
  cast.attributes = {
      {"SrcT", weight.stored.dtype()}, {"DstT", DType::kFloat32}, {"Truncate", false}};
  Value* x = cast.AddOutput({DType::kFloat32, std::nullopt});
  if (weight.is_quantized)
    x = step("AddV2", step("Mul", x, "scale", weight.scale), "min", weight.offset);
  TurnIntoIdentity(node, x);
  node.output()->type.shape = ToDims(weight.stored.shape());
}

}  // namespace

TfjsImporter::TfjsImporter(std::shared_ptr<const tf::GraphDef> graph_def, ShardedWeights weights)
    : GraphImporter(std::move(graph_def), nullptr), weights_(std::move(weights)) {
  op_defs().AddFallback(PreluSignature());
}

void TfjsImporter::FillConstants(Graph& graph, std::string_view scope) const {
  std::vector<Node*> constants;
  for (Node& node : graph.nodes()) {
    if (node.op == "Const" && !node.defect) constants.push_back(&node);
  }
  for (Node* node : constants) {
    RecordingDefect(*node, [&] {
      const std::string_view name = absl::StripPrefix(node->name, scope);
      auto found = weights_.find(name);
      if (found == weights_.end())
        found = weights_.find(absl::StripPrefix(name, kInitializerScope));
      if (found == weights_.end()) FailInvalid("the weightsManifest lacks its value");
      const ShardedWeight& weight = found->second;
      const DType dtype = node->output()->dtype();
      const bool is_narrow = weight.is_quantized || weight.stored.dtype() == DType::kFloat16;
      if (is_narrow && dtype == DType::kFloat32 && weight.stored.rank() > 1 &&
          !weight.stored.is_small()) {
        WidenAtRunTime(graph, *node, weight);
      } else {
        TurnIntoConst(*node, weight.As(dtype));
      }
    });
  }
}

std::unique_ptr<Graph> TfjsImporter::ImportWithWeights() {
  std::unique_ptr<Graph> graph = ImportGraph();
  FillConstants(*graph, "");
  return graph;
}

std::unique_ptr<Graph> TfjsImporter::Instantiate(const FunctionRef& function,
                                                 const std::string& scope) {
  std::unique_ptr<Graph> body = GraphImporter::Instantiate(function, scope);
  FillConstants(*body, scope);
  return body;
}

}  // namespace tf2onnx
