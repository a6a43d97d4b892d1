#include "loader/keras/keras_model.h"

#include "absl/strings/match.h"
#include "loader/keras/graph_maker.h"
#include "loader/keras/layer_tree.h"
#include "loader/keras/weight_matching.h"

namespace tf2onnx {
namespace {

std::unique_ptr<SourceModel> LoadKeras(const LoadRequest& request) {
  return BuildKerasModel(OpenKerasFiles(request), request);
}

template <typename Step>
auto NamingFile(const KerasFiles& files, const Step& step) {
  const auto fail = [&](ErrorKind kind, std::string_view why) {
    const bool lacks_way_out = kind == ErrorKind::kInvalidInput && !absl::StrContains(why, "; ");
    return Error(kind, absl::StrCat("can't read ", Escaped(files.path), ": ", why,
                                    lacks_way_out ? "; save or download the model again" : ""));
  };
  try {
    return step();
  } catch (const Error& error) {
    throw fail(error.kind(), error.what());
  } catch (const KerasJson::exception& error) {
    throw fail(ErrorKind::kInvalidInput, Escaped(ReasonOf(error)));
  }
}

Layer TreeOf(const KerasFiles& files) {
  return NamingFile(files, [&] { return ReadLayerTree(files.model, VersionOf(files)); });
}

}  // namespace

std::unique_ptr<KerasModel> BuildKerasModel(KerasFiles files, const LoadRequest& request) {
  Layer tree = TreeOf(files);
  if (tree.holds_code) {
    FailUnsupported(files.path, " can't be converted: ", tree.op,
                    " is a subclassed model, and only its Python code says what it computes.",
                    kWaysAroundPythonCode);
  }
  auto model = std::make_unique<KerasModel>();
  model->format_name = files.format_name;
  model->path = files.path;
  model->name = files.name;
  model->files = files.files;
  model->version = VersionOf(files);
  NamingFile(files, [&] {
    if (!tree.is_model())
      FailInvalid("it holds one ", tree.op, " layer, and no model; put it in a keras.Sequential");
    MatchWeights(tree, files, model->version);
    MakeGraph(tree, {!files.version, request.inference_mode}, *model);
  });
  return model;
}

bool HoldsPythonCode(const KerasFiles& files) { return HoldsCode(TreeOf(files)); }

constexpr Loader kKerasLoader = {.recognizes = RecognizesKerasFiles, .load = LoadKeras};

}  // namespace tf2onnx
