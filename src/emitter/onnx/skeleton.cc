#include "emitter/onnx/skeleton.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "absl/container/flat_hash_set.h"
#include "emitter/onnx/naming.h"
#include "emitter/onnx/strict_inference.h"
#include "ir/regions.h"
#include "onnx/checker.h"
#include "onnx/common/constants.h"
#include "onnx_ops/libonnx.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/schemas.h"

namespace tf2onnx {
namespace {

// The oldest IR version that can hold the opset, since runtimes reject one they don't know. Below
// 4, every weight would have to be listed as an input.
int IrVersionFor(int opset) {
  constexpr auto kFirstOpsetFromVersion5 = std::to_array({10, 11, 12, 15, 19, 21, 23, 24, 25, 28});
  return 4 +
         std::ranges::count_if(kFirstOpsetFromVersion5, [=](int first) { return first <= opset; });
}

void Declare(const Declaration& declaration, onnx::ValueInfoProto& proto) {
  proto.set_name(declaration.name);
  auto* type = proto.mutable_type()->mutable_tensor_type();
  type->set_elem_type(ToOnnx(declaration.dtype));
  if (!declaration.shape) return;
  auto* shape = type->mutable_shape();
  for (const Declaration::Size& size : *declaration.shape) {
    if (size.name.empty()) {
      shape->add_dim()->set_dim_value(size.value);
    } else {
      shape->add_dim()->set_dim_param(size.name);
    }
  }
}

// Whether the elements stay out of the skeleton. Vectors of int64 stay in, as the checker's shape
// inference reads them.
bool IsStreamed(const Tensor& tensor) {
  constexpr int64_t kLongestArgument = 1 << 20;
  const bool may_be_argument =
      tensor.dtype() == DType::kInt64 && tensor.rank() == 1 && tensor.size() <= kLongestArgument;
  return !tensor.is_small() && tensor.dtype() != DType::kString && !may_be_argument;
}

// Free sizes get no name here: a name would claim the same size in every iteration of a loop.
void DeclareType(const std::string& name, const Type& type, onnx::ValueInfoProto& proto) {
  proto.set_name(name);
  onnx::TypeProto* whole = proto.mutable_type();
  if (type.list) whole = whole->mutable_sequence_type()->mutable_elem_type();
  whole->mutable_tensor_type()->set_elem_type(ToOnnx(type.dtype));
  if (type.list || !type.shape) return;
  auto* shape = whole->mutable_tensor_type()->mutable_shape();
  for (const Dim& dim : *type.shape) {
    auto* size = shape->add_dim();
    if (dim.is_static()) size->set_dim_value(dim.value());
  }
}

// ONNX infers nothing for a custom op, and no shape for what a Loop carries. Its inference for
// Resize fails unless the number of sizes is known.
bool NeedsDeclaring(const Value& value) {
  const Node& node = *value.producer();
  const auto is_sizes = [](const Use& use) { return use.node->op == "Resize" && use.index == 3; };
  return SplitCustomOp(node.op) || node.op == "Loop" ||
         (node.op != "Constant" && std::ranges::any_of(value.uses(), is_sizes));
}

class NodeWriter {
 public:
  NodeWriter(const Graph& model, Skeleton& skeleton) : names_(model), skeleton_(skeleton) {}

  void AddNodes(const Graph& graph, onnx::GraphProto& proto) {
    for (const Node& node : graph.nodes()) {
      if (node.op == "Constant") {
        AddConstant(*node.output(), proto);
      } else {
        AddNode(node, *proto.add_node());
      }
      for (const Value* output : node.outputs()) {
        if (!NeedsDeclaring(*output) || std::ranges::count(graph.outputs(), output) > 0) continue;
        DeclareType(names_.values.at(output), output->type, *proto.add_value_info());
      }
    }
  }

 private:
  // Large constants go to the main graph, where all regions can share them.
  void AddConstant(const Value& value, onnx::GraphProto& own_graph) {
    const Tensor& tensor = *value.constant();
    const std::string& name = names_.values.at(&value);
    if (!tensor.is_small() && !large_constants_.insert(name).second) return;
    const bool streamed = IsStreamed(tensor);
    onnx::GraphProto& home = tensor.is_small() ? own_graph : *skeleton_.model.mutable_graph();
    onnx::TensorProto& weight =
        streamed ? skeleton_.weights.emplace_back(onnx::TensorProto(), tensor).header
                 : *home.add_initializer();
    weight.set_name(name);
    ToOnnx(tensor, !streamed, weight);
  }

  void AddNode(const Node& node, onnx::NodeProto& proto) {
    proto.set_op_type(node.op);
    if (IsMlOp(node.op)) proto.set_domain(onnx::AI_ONNX_ML_DOMAIN);
    if (const auto custom = SplitCustomOp(node.op)) {
      proto.set_domain(custom->first);
      proto.set_op_type(custom->second);
    }
    proto.set_name(names_.nodes.at(&node));
    for (int64_t i = 0; i < OwnInputCount(node); ++i) {
      const Value* input = node.inputs()[i];
      proto.add_input(input != nullptr ? names_.values.at(input) : "");
    }
    for (const Value* output : node.outputs()) proto.add_output(names_.values.at(output));
    for (const auto& [name, value] : node.attributes) {
      if (const auto* region = std::get_if<Region>(&value)) {
        onnx::AttributeProto& attribute = *proto.add_attribute();
        attribute.set_name(name);
        attribute.set_type(onnx::AttributeProto::GRAPH);
        attribute.mutable_g()->set_name(absl::StrCat(proto.name(), "/", name));
        AddRegion(node, *region->graph, *attribute.mutable_g());
      } else if (!name.starts_with('_')) {
        ToOnnx(name, value, *proto.add_attribute());
      }
    }
  }

  void AddRegion(const Node& owner, const Graph& region, onnx::GraphProto& proto) {
    for (const Value* input : region.inputs()) {
      if (CapturedBy(owner, input) != nullptr) continue;
      DeclareType(names_.values.at(input), input->type, *proto.add_input());
    }
    for (const Value* output : region.outputs()) {
      DeclareType(names_.values.at(output), output->type, *proto.add_output());
    }
    AddNodes(region, proto);
  }

  Names names_;
  Skeleton& skeleton_;
  absl::flat_hash_set<std::string> large_constants_;
};

}  // namespace

Skeleton BuildSkeleton(const Graph& graph, int opset, std::map<std::string, int> other_opsets) {
  Skeleton skeleton;
  onnx::ModelProto& model = skeleton.model;
  model.set_ir_version(IrVersionFor(opset));
  model.set_producer_name("tf2onnx-cpp");
  model.set_producer_version(TF2ONNX_VERSION);
  model.add_opset_import()->set_version(opset);
  if (HasNode(graph, [](const Node& node) { return IsMlOp(node.op); })) {
    other_opsets[onnx::AI_ONNX_ML_DOMAIN] = 2;
  }
  for (const auto& [domain, version] : other_opsets) {
    onnx::OperatorSetIdProto& other = *model.add_opset_import();
    other.set_domain(domain);
    other.set_version(version);
  }
  onnx::GraphProto& proto = *model.mutable_graph();
  proto.set_name("main");
  const int64_t input_count = std::ssize(graph.inputs());
  for (const Declaration& declaration : Declarations(graph)) {
    Declare(declaration,
            proto.input_size() < input_count ? *proto.add_input() : *proto.add_output());
  }
  NodeWriter(graph, skeleton).AddNodes(graph, proto);
  return skeleton;
}

void SetExternal(onnx::TensorProto& weight, const std::map<std::string, std::string>& entries) {
  weight.set_data_location(onnx::TensorProto::EXTERNAL);
  for (const auto& [key, value] : entries) {
    onnx::StringStringEntryProto& entry = *weight.add_external_data();
    entry.set_key(key);
    entry.set_value(value);
  }
}

void CheckSkeleton(const Skeleton& skeleton) {
  onnx::ModelProto model = skeleton.model;
  // The checker refuses an IR version newer than its own. We use none of the newer features.
  model.set_ir_version(std::min<int64_t>(model.ir_version(), onnx::IR_VERSION));
  onnx::GraphProto& graph = *model.mutable_graph();
  for (const StreamedWeight& weight : skeleton.weights) {
    onnx::TensorProto& stand_in = *graph.add_initializer() = weight.header;
    // The checker does not look for the file if the location starts with '#'.
    SetExternal(stand_in, {{"location", "#in-memory"}});
  }
  // The structural check insists on ranks, which a model need not have in order to run.
  std::vector<onnx::TypeProto::Tensor*> rankless;
  for (auto* ports : {graph.mutable_input(), graph.mutable_output()}) {
    for (onnx::ValueInfoProto& port : *ports) {
      auto* type = port.mutable_type()->mutable_tensor_type();
      if (!type->has_shape()) rankless.push_back(type);
      type->mutable_shape();
    }
  }
  onnx::checker::CheckerContext context;
  context.set_ir_version(static_cast<int>(model.ir_version()));
  context.set_schema_registry(&Schemas());
  std::unordered_map<std::string, int> opsets;
  for (const auto& opset : model.opset_import())
    opsets[opset.domain()] = static_cast<int>(opset.version());
  context.set_opset_imports(opsets);
  try {
    onnx::checker::check_graph(graph, context, {});
    for (auto* type : rankless) type->clear_shape();
    InferStrictly(model);
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    FailInternal("the converted model fails ONNX's checker: ", error.what());
  }
}

}  // namespace tf2onnx
