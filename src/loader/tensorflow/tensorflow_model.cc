#include "loader/tensorflow/tensorflow_model.h"

#include "absl/strings/strip.h"
#include "base/file_kind.h"
#include "base/file_system.h"
#include "base/mapped_file.h"
#include "loader/format.h"
#include "loader/model_file.h"
#include "loader/tensorflow/checkpoint_files.h"
#include "loader/tensorflow/graph_importer.h"
#include "loader/tensorflow/meta_graph.h"
#include "loader/tensorflow/proto_file.h"
#include "loader/tensorflow/saved_model.h"

namespace tf2onnx {
namespace {

TensorFlowModel LoadGraphDef(const std::shared_ptr<const MappedFile>& file) {
  auto graph_def = NewMessage<tf::GraphDef>();
  ParseProtoFile(file, "GraphDef", *graph_def);
  if (graph_def->node().empty()) {
    FailInvalid(file->path(), " is not a GraphDef: it has no nodes; give a SavedModel, a ",
                "checkpoint or a frozen graph");
  }
  TensorFlowModel model;
  model.path = file->path();
  model.name = WithoutExtension(BaseName(model.path));
  model.files = {model.path};
  auto importer = std::make_unique<GraphImporter>(graph_def, file);
  model.graph = importer->ImportGraph();
  model.functions = std::move(importer);
  return model;
}

TensorFlowModel LoadMetaGraph(const std::shared_ptr<const MappedFile>& file) {
  auto meta_graph = NewMessage<tf::MetaGraphDef>();
  ParseProtoFile(file, "MetaGraph", *meta_graph);
  TensorFlowModel model;
  model.format = ModelFormat::kCheckpoint;
  model.path = file->path();
  const std::string prefix(absl::StripSuffix(model.path, ".meta"));
  model.name = absl::StripSuffix(BaseName(prefix), ".ckpt");
  AttachCheckpoint(prefix == model.path ? WithoutExtension(prefix) : prefix, model);
  ImportMetaGraph(meta_graph, file, model);
  return model;
}

[[noreturn]] void FailWithoutGraph(const std::string& prefix) {
  if (OpenCheckpoint(prefix)->TypeOf(kObjectGraphKey)) {
    FailInvalid(prefix, " is a TensorFlow 2 object checkpoint, which holds weights but no graph. ",
                "Restore it into your model in Python, export that with model.export(FOLDER) or ",
                "tf.saved_model.save, and convert the SavedModel");
  }
  FailInvalid(prefix,
              ".meta is missing, and the other files hold no graph; copy it there, or give ",
              "the graph with --graphdef and this checkpoint with --checkpoint");
}

TensorFlowModel LoadCheckpoint(const std::string& path) {
  const std::string prefix = FindCheckpointPrefix(path);
  if (!IsPresent(prefix + ".meta")) FailWithoutGraph(prefix);
  const auto file = OpenModelFile(prefix + ".meta");
  DetectFormat(*file);  // Explains a file that is something else.
  TensorFlowModel model = LoadMetaGraph(file);
  if (IsFolder(path)) model.name = BaseName(path);
  return model;
}

TensorFlowModel LoadFromMemory(std::string_view graph_def) {
  const auto file = MappedFile::Borrow("the model in memory", graph_def);
  if (DetectFormat(*file) != FileFormat::kGraphDef) {
    FailInvalid(file->path(), " is a part of a SavedModel or a checkpoint, not a GraphDef; ",
                "convert it from its folder");
  }
  TensorFlowModel model = LoadGraphDef(file);
  model.files.clear();
  return model;
}

TensorFlowModel LoadByContent(const LoadRequest& request) {
  if (request.bytes) return LoadFromMemory(*request.bytes);
  const std::string path = PathToRead(request.path);
  if (IsFolder(path)) {
    const std::optional<std::string> file = FindSavedModelFile(path);
    return file ? LoadSavedModel(OpenModelFile(*file), request) : LoadCheckpoint(path);
  }
  if (NamesCheckpoint(path)) return LoadCheckpoint(path);
  const auto file = OpenNamedFile(path);
  switch (DetectFormat(*file)) {
    case FileFormat::kGraphDef:
      return LoadGraphDef(file);
    case FileFormat::kMetaGraph:
      return LoadMetaGraph(file);
    case FileFormat::kSavedModel:
      return LoadSavedModel(file, request);
    default:
      return LoadCheckpoint(path);
  }
}

}  // namespace

TensorFlowModel LoadModel(const LoadRequest& request) {
  TensorFlowModel model = LoadByContent(request);
  if (model.format != ModelFormat::kSavedModel && (request.tags || request.concrete_function)) {
    FailUsage(request.tags ? "--tag" : "--concrete_function", " is for SavedModels, and ",
              model.path, " is not one");
  }
  if (model.format != ModelFormat::kSavedModel)
    model.folder = model.asset_folder = ParentPath(model.path);
  if (!request.checkpoint.empty()) {
    if (model.format == ModelFormat::kSavedModel) {
      FailUsage(model.path, " is a SavedModel and has its own variables; leave --checkpoint out");
    }
    AttachCheckpoint(FindCheckpointPrefix(request.checkpoint), model);
  }
  const bool is_saved_model = model.format == ModelFormat::kSavedModel;
  model.format_name = is_saved_model                           ? "SavedModel"
                      : model.format == ModelFormat::kGraphDef ? "GraphDef"
                                                               : "checkpoint";
  if (is_saved_model && model.signatures.empty()) {
    model.advice_without_signature = model.saved_functions.empty()
                                         ? "export it again with one, as model.export(FOLDER) does"
                                         : "choose a function:" + model.trace_list;
  }
  return model;
}

// A GraphDef has no magic number, so this loader takes whatever no other knows.
constexpr Loader kTensorFlowLoader = {
    .recognizes = [](const std::string& /*path*/) { return true; },
    .load = [](const LoadRequest& request) -> std::unique_ptr<SourceModel> {
      return std::make_unique<TensorFlowModel>(LoadModel(request));
    }};

}  // namespace tf2onnx
