#include "loader/onnx/outline.h"

#include <algorithm>
#include <set>

#include "base/file_system.h"
#include "loader/format.h"
#include "loader/onnx/onnx_file.h"
#include "loader/onnx/onnx_reader.h"
#include "onnx/onnx_pb.h"
#include "onnx_ops/libonnx.h"
#include "onnx_ops/op_traits.h"

namespace tf2onnx {
namespace {

DType DTypeOf(int64_t onnx_type) {
  for (DType dtype = DType::kBool; dtype <= DType::kString;
       dtype = static_cast<DType>(static_cast<int>(dtype) + 1)) {
    if (ToOnnx(dtype) == onnx_type) return dtype;
  }
  return DType::kUnknown;
}

Declaration DeclarationOf(const onnx::ValueInfoProto& proto) {
  const auto& type = proto.type().tensor_type();
  Declaration declaration{proto.name(), DTypeOf(type.elem_type()), std::nullopt};
  if (!type.has_shape()) return declaration;
  auto& shape = declaration.shape.emplace();
  for (const auto& dim : type.shape().dim()) {
    shape.push_back({dim.has_dim_value() ? dim.dim_value() : -1, dim.dim_param()});
  }
  return declaration;
}

// What a value takes over from all that it is computed from.
struct Heritage {
  DType precision = DType::kFloat32;
  int64_t depth = 0;

  void Add(DType dtype) {
    if (dtype == DType::kBFloat16 || (dtype == DType::kFloat16 && precision == DType::kFloat32))
      precision = dtype;
  }
  void Add(const Heritage& other) {
    Add(other.precision);
    depth = std::max(depth, other.depth);
  }
};

class Walker {
 public:
  Heritage Walk(const onnx::GraphProto& graph) {
    for (const auto& input : graph.input())
      heritage[input.name()].Add(DTypeOf(input.type().tensor_type().elem_type()));
    for (const auto& weight : graph.initializer()) {
      heritage[weight.name()].Add(DTypeOf(weight.data_type()));
      weights_.insert(weight.name());
      for (const auto& entry : weight.external_data()) {
        if (entry.key() == "location") locations.insert(entry.value());
      }
    }
    for (const auto& node : graph.node()) {
      const Heritage own = Of(node);
      for (const std::string& output : node.output()) heritage[output] = own;
    }
    Heritage all;
    for (const auto& output : graph.output()) all.Add(heritage[output.name()]);
    return all;
  }

  absl::flat_hash_map<std::string_view, Heritage> heritage;
  std::set<std::string> locations;

 private:
  Heritage Of(const onnx::NodeProto& node) {
    Heritage own;
    for (const std::string& input : node.input()) {
      // Widening stored weights loses nothing.
      const bool is_exact = node.op_type() == "Cast" && weights_.contains(input);
      if (!input.empty() && !is_exact) own.Add(heritage[input]);
    }
    for (const auto& attribute : node.attribute()) {
      if (attribute.has_g()) own.Add(Walk(attribute.g()));
      if (attribute.name() == "to") own.Add(DTypeOf(attribute.i()));
    }
    ++own.depth;
    return own;
  }

  std::set<std::string_view> weights_;
};

}  // namespace

Outline ReadOutline(const std::string& path) {
  const char* advice = "--onnx takes what 'convert' wrote";
  const OnnxFile file(path, advice);
  const onnx::ModelProto* model = &file.model;
  if (model->graph().output().empty()) FailInvalid(path, " has no outputs; ", advice);
  Outline outline = {path, model->producer_name() == "tf2onnx-cpp",
                     DefaultOpsetOf(model->opset_import()).value_or(0)};
  const onnx::GraphProto& graph = model->graph();
  std::set<std::string_view> weights;
  for (const auto& weight : graph.initializer()) weights.insert(weight.name());
  for (const auto& input : graph.input()) {
    // Ours are inputs with a default; others list their weights as inputs.
    if (outline.is_ours || !weights.contains(input.name()))
      outline.inputs.push_back(DeclarationOf(input));
    if (outline.is_ours && weights.contains(input.name()))
      outline.optional_inputs.insert(input.name());
  }
  for (const auto& output : graph.output()) outline.outputs.push_back(DeclarationOf(output));

  Walker walker;
  walker.Walk(graph);
  for (const auto& node : graph.node()) {
    for (const std::string& name : node.output()) {
      const auto [precision, depth] = walker.heritage[name];
      outline.results.push_back({name, node.name(), node.op_type(), precision, depth});
    }
  }
  for (const std::string& location : walker.locations)
    outline.data_files.push_back(JoinPath(ParentPath(path), location));
  const auto is_mark = [](const auto& entry) { return entry.key() == kFromExportKey; };
  outline.is_from_export = std::ranges::any_of(model->metadata_props(), is_mark);
  outline.needs_extensions = std::ranges::any_of(
      model->opset_import(), [](const auto& opset) { return opset.domain() == kExtensionsDomain; });
  return outline;
}

}  // namespace tf2onnx
