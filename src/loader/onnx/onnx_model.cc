#include "loader/onnx/onnx_model.h"

#include <algorithm>

#include "absl/strings/strip.h"
#include "base/file_kind.h"
#include "base/file_system.h"
#include "loader/format.h"
#include "loader/onnx/onnx_file.h"
#include "loader/onnx/onnx_reader.h"
#include "loader/onnx/onnx_schemas.h"
#include "onnx/defs/schema.h"
#include "onnx_ops/builder.h"
#include "onnx_ops/libonnx.h"

namespace tf2onnx {
namespace {

// The newest that is not above `opset`, or else the oldest.
int NearestVersion(const std::vector<int>& versions, int opset) {
  const auto above = std::ranges::upper_bound(versions, opset);
  return above == versions.begin() ? *above : *std::prev(above);
}

onnx::TypeProto TypeOf(const Value* value) {
  onnx::TypeProto proto;
  if (value == nullptr) return proto;
  proto.mutable_tensor_type()->set_elem_type(ToOnnx(value->dtype()));
  auto* shape = proto.mutable_tensor_type()->mutable_shape();
  for (const Dim& dim : value->dims()) {
    auto* size = shape->add_dim();
    if (dim.is_static()) size->set_dim_value(dim.value());
  }
  return proto;
}

std::vector<Signature::Entry> EntriesOf(const Values& values) {
  std::vector<Signature::Entry> entries;
  for (const Value* value : values) entries.push_back({value->name, value->name, {}, value->name});
  return entries;
}

bool IsOnnxFile(const std::string& path) try {
  return KindOfFile(path) == FileKind::kFile && LooksLikeOnnx(MappedFile::Open(path)->bytes());
} catch (const Error&) {
  return false;
}

std::unique_ptr<SourceModel> LoadOnnx(const LoadRequest& request) {
  const std::string& path = request.path;
  if (IsFolder(path)) FailInvalid(path, " is a folder; name the ONNX file in it");
  const OnnxFile file(path, "A TensorFlow model goes to 'convert'");
  const onnx::ModelProto* proto = &file.model;
  auto model = std::make_unique<SourceModel>();
  model->format_name = "ONNX";
  model->path = path;
  model->name = absl::StripSuffix(BaseName(path), ".onnx");
  try {
    const int opset = model->opset.emplace(DefaultOpsetOf(proto->opset_import()).value_or(0));
    if (proto->opset_import().empty()) FailInvalid("it names no opset, so it may be cut short");
    if (opset != 0 && (opset < kLowestOpset || opset > kNewestOpsetRead)) {
      FailUnsupported("its opset is ", opset, ", and only ", kLowestOpset, " to ", kNewestOpsetRead,
                      " are read; onnx.version_converter can change it");
    }
    OnnxTensors tensors(file.mapped);
    Values inputs;
    model->graph = ReadMainGraph(*proto, tensors, inputs);
    if (model->graph->outputs().empty()) FailInvalid("its graph has no outputs");
    model->files = tensors.data_files();
    model->files.insert(model->files.begin(), path);
    model->signatures = {{.inputs = EntriesOf(inputs),
                          .outputs = EntriesOf(model->graph->outputs()),
                          .is_implicit = true}};
  } catch (const Error& error) {
    Fail(error.kind(), path, " can't be read: ", error.what());
  }
  return model;
}

}  // namespace

constexpr Loader kOnnxLoader = {.recognizes = IsOnnxFile, .load = LoadOnnx};

void AddOnnxDefaults(Node& node) {
  node.attributes.Set(kSourceOpset, int64_t{kCanonicalOpset});
  OnnxTensors no_tensors;
  for (const auto& [name, declared] : SchemaOf(node.op, kCanonicalOpset).attributes()) {
    if (declared.default_value.has_type() && !node.attributes.Has(name))
      node.attributes.Set(name, ReadPlainAttribute(declared.default_value, no_tensors));
  }
}

std::unique_ptr<Graph> DefinitionOf(const Node& node, const Values& inputs) {
  const int opset = static_cast<int>(node.attributes.Get<int64_t>(kSourceOpset));
  const onnx::OpSchema& schema = SchemaOf(node.op, opset);
  onnx::NodeProto call;
  call.set_name(node.name);
  std::vector<onnx::TypeProto> types;
  for (const Value* input : inputs) {
    call.add_input(input != nullptr ? "x" : "");
    types.push_back(TypeOf(input));
  }
  for (const Value* output : node.outputs()) call.add_output(output->name);
  for (const auto& [name, value] : node.attributes) {
    if (!name.starts_with('_')) ToOnnx(name, value, *call.add_attribute());
  }

  onnx::FunctionProto function;
  int version = 0;
  if (schema.HasContextDependentFunction()) {
    version = NearestVersion(schema.context_dependent_function_opset_versions(), opset);
    const onnx::FunctionBodyBuildContextImpl context(call, types);
    if (!schema.BuildContextDependentFunction(context, function, version))
      FailUnsupported("ONNX has no definition of it for these inputs and attributes");
  } else if (schema.HasFunction()) {
    version = NearestVersion(schema.function_opset_versions(), opset);
    function = *schema.GetFunction(version, /*validate=*/false);
  } else {
    FailUnsupported("ONNX has no definition of it at opset ", opset);
  }
  OnnxTensors tensors;
  return ReadFunction(function, call, version, tensors);
}

}  // namespace tf2onnx
