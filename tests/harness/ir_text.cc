#include "harness/ir_text.h"

#include "absl/hash/hash.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "ir/printer.h"
#include "ir/regions.h"
#include "onnx_ops/infer.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

void InferMissingTypes(Graph& graph) {
  Builder builder(graph);
  for (Value* input : graph.inputs()) builder.Refine(input, input->type.shape);
  for (Node& node : graph.nodes()) {
    for (Graph* region : RegionsOf(node)) InferMissingTypes(*region);
    if (node.op == "Constant") continue;
    if (node.output()->dtype() == DType::kUnknown) InferTypes(node);
    PropagateElements(node);
    for (Value* output : node.outputs()) builder.Refine(output, output->type.shape);
  }
}

// Gives each use of a small constant its own copy, and sorts the nodes by a walk from the outputs.
void Canonicalize(Graph& graph) {
  Builder builder(graph);
  builder.InsertBefore(graph.first());
  for (Node& node : graph.nodes()) {
    for (Graph* region : RegionsOf(node)) Canonicalize(*region);
    for (int64_t i = 0; i < std::ssize(node.inputs()); ++i) {
      const Tensor* tensor = node.inputs()[i] != nullptr ? node.input(i)->constant() : nullptr;
      if (tensor != nullptr && tensor->is_small()) node.SetInput(i, builder.Constant(*tensor));
    }
  }
  graph.KeepOnly(Upstream(Producers(graph.outputs()), Edges::kData));
  for (Value* input : graph.inputs()) input->name.clear();
  for (Node& node : graph.nodes()) {
    // The printer leaves out the elements of a long constant, so its comment gets their hash.
    const Tensor* tensor = node.op == "Constant" ? node.output()->constant() : nullptr;
    const bool is_cut = tensor != nullptr && ToString(Attribute(*tensor)).ends_with("{...}");
    node.name = is_cut ? absl::StrCat(absl::HashOf(tensor->Read().view(), tensor->strings())) : "";
  }
}

// Drops each type from `graph` that the node at the same place in `expected` does not state.
void DropUnstatedTypes(Graph& graph, const Graph& expected) {
  auto next = expected.nodes().begin();
  for (const Node& node : graph.nodes()) {
    const Node* twin = next != expected.nodes().end() ? &*next++ : nullptr;
    const bool is_alike = twin != nullptr && twin->op == node.op &&
                          twin->output_count() == node.output_count() &&
                          RegionsOf(*twin).size() == RegionsOf(node).size();
    for (Value* output : node.outputs()) {
      const bool is_stated = is_alike && twin->output(output->index())->dtype() != DType::kUnknown;
      if (!is_stated && node.op != "Constant") output->type = {};
    }
    for (size_t i = 0; is_alike && i < RegionsOf(node).size(); ++i) {
      DropUnstatedTypes(*RegionsOf(node)[i], *RegionsOf(*twin)[i]);
    }
  }
}

std::string WithoutUnknownTypes(const Graph& graph) {
  const std::string unknown = ToString(Type());
  return absl::StrReplaceAll(ToString(graph), {{" : " + unknown, ""}, {", " + unknown, ""}});
}

bool RunOne(const Pass& pass, Graph& graph) {
  bool changed = false;
  RunPasses(graph, {pass}, true, [&](std::string_view) { changed = true; });
  return changed;
}

}  // namespace

std::unique_ptr<Graph> Typed(std::string_view text) {
  auto graph = ParseGraph(text);
  InferMissingTypes(*graph);
  return graph;
}

void ExpectGraph(Graph& graph, std::string_view expected) {
  Verify(graph);
  const auto wanted = ParseGraph(expected);
  Canonicalize(graph);
  Canonicalize(*wanted);
  DropUnstatedTypes(graph, *wanted);
  // For text of several lines, EXPECT_EQ prints a diff.
  EXPECT_EQ(WithoutUnknownTypes(*wanted), WithoutUnknownTypes(graph));
}

void ExpectRewrite(const Pass& pass, std::string_view input, std::string_view expected) {
  SCOPED_TRACE(absl::StrCat(pass.name, " on ", input));
  const auto graph = Typed(input);
  EXPECT_TRUE(RunOne(pass, *graph)) << "the pass reports no change";
  const bool is_whole = absl::StripLeadingAsciiWhitespace(expected).starts_with("graph(");
  const std::string_view header = input.substr(0, input.find('{') + 1);
  ExpectGraph(*graph, is_whole ? std::string(expected) : absl::StrCat(header, expected, "\n}"));
}

void ExpectNoRewrite(const Pass& pass, std::string_view input) {
  SCOPED_TRACE(absl::StrCat(pass.name, " on ", input));
  const auto graph = Typed(input);
  EXPECT_FALSE(RunOne(pass, *graph)) << "the pass reports a change";
  ExpectGraph(*graph, input);
}

}  // namespace tf2onnx
