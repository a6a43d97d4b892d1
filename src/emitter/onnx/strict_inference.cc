#include "emitter/onnx/strict_inference.h"

#include <algorithm>
#include <set>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "onnx/shape_inference/implementation.h"
#include "onnx_ops/schemas.h"

namespace tf2onnx {
namespace {

// For each region, libonnx copies the types of all values before it. So a graph with many is
// inferred in pieces.
constexpr int64_t kRegionNodesPerPiece = 64;

bool HasRegion(const onnx::NodeProto& node) {
  return std::ranges::any_of(node.attribute(), &onnx::AttributeProto::has_g);
}

void InferWhole(onnx::ModelProto& model) {
  const onnx::ShapeInferenceOptions strict(/*check_type_val=*/true, /*strict_mode_val=*/1);
  onnx::shape_inference::InferShapes(model, &Schemas(), strict);
}

void AddNamesRead(const onnx::NodeProto& node, std::set<std::string>& names) {
  names.insert(node.input().begin(), node.input().end());
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    for (const onnx::NodeProto& inner : attribute.g().node()) AddNamesRead(inner, names);
  }
}

class PiecewiseInference {
 public:
  explicit PiecewiseInference(const onnx::ModelProto& model) : model_(model) {
    for (const auto& input : model.graph().input()) known_[input.name()] = input;
    for (const auto& weight : model.graph().initializer()) weights_[weight.name()] = &weight;
    for (const auto& value : model.graph().value_info()) declared_[value.name()] = &value;
    for (const auto& output : model.graph().output()) declared_[output.name()] = &output;
  }

  void Run() {
    onnx::GraphProto piece;
    int64_t region_nodes = 0;
    for (const onnx::NodeProto& node : model_.graph().node()) {
      *piece.add_node() = node;
      if (HasRegion(node) && ++region_nodes % kRegionNodesPerPiece == 0)
        Infer(std::exchange(piece, {}));
    }
    Infer(std::move(piece));
  }

 private:
  void Infer(onnx::GraphProto piece) {
    std::set<std::string> read;
    for (const onnx::NodeProto& node : piece.node()) {
      AddNamesRead(node, read);
      for (const std::string& name : node.output()) {
        if (declared_.contains(name)) *piece.add_value_info() = *declared_.at(name);
      }
    }
    for (const std::string& name : read) {
      if (known_.contains(name)) *piece.add_input() = known_.at(name);
      if (weights_.contains(name)) *piece.add_initializer() = *weights_.at(name);
    }
    onnx::ModelProto model;
    model.set_ir_version(model_.ir_version());
    *model.mutable_opset_import() = model_.opset_import();
    *model.mutable_graph() = std::move(piece);
    InferWhole(model);
    for (const auto& value : model.graph().value_info()) known_[value.name()] = value;
  }

  const onnx::ModelProto& model_;
  absl::flat_hash_map<std::string, onnx::ValueInfoProto> known_;
  absl::flat_hash_map<std::string, const onnx::TensorProto*> weights_;
  absl::flat_hash_map<std::string, const onnx::ValueInfoProto*> declared_;
};

}  // namespace

void InferStrictly(onnx::ModelProto& model) {
  if (std::ranges::count_if(model.graph().node(), HasRegion) > kRegionNodesPerPiece) {
    PiecewiseInference(model).Run();
  } else {
    InferWhole(model);
  }
}

}  // namespace tf2onnx
