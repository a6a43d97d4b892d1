#include "loader/source_model.h"

#include "loader/format.h"
#include "loader/graph_importer.h"
#include "loader/proto_file.h"

namespace tf2onnx {

SourceModel LoadGraphDef(const std::string& path) {
  const auto file = MappedFile::Open(path);
  if (DetectFormat(*file) != FileFormat::kGraphDef) {
    FailUnsupported(path, " belongs to a checkpoint or SavedModel; give a frozen GraphDef");
  }
  auto graph_def = std::make_shared<tf::GraphDef>();
  ParseProtoFile(file, "GraphDef", *graph_def);
  if (graph_def->node().empty()) FailInvalid(path, " is not a GraphDef: it has no nodes");
  auto importer = std::make_unique<GraphImporter>(graph_def, file);
  return {path, {path}, importer->ImportGraph(), std::move(importer)};
}

}  // namespace tf2onnx
