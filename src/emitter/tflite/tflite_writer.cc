#include "emitter/tflite/tflite_writer.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/name_pool.h"
#include "emitter/tflite/buffers.h"
#include "tf_ops/target_ops.h"
#include "tflite_ops/builtins.h"
#include "tflite_ops/options.h"
#include "tflite_ops/versions.h"

namespace tf2onnx {
namespace {

template <typename Table>
using Tables = std::vector<flatbuffers::Offset<Table>>;

// The marker that gives `value` its quantization parameters, or null.
const Node* MarkerOf(const Value& value) {
  const Node* producer = value.producer();
  return producer != nullptr && EmittedOp(*producer) == kWithScale ? producer : nullptr;
}

// The value that has the tensor of this one. Each marker of a constant has a tensor of its own.
const Value* HolderOf(const Value* value) {
  const Node* marker = MarkerOf(*value);
  return marker != nullptr && marker->input(0)->constant() == nullptr ? HolderOf(marker->input(0))
                                                                      : value;
}

// What is known of one subgraph while it is written.
struct Subgraph {
  bool is_main = false;
  // These three go by the holders.
  absl::flat_hash_map<const Value*, std::string> port_names;
  absl::flat_hash_map<const Value*, const Node*> markers;
  absl::flat_hash_map<const Value*, int32_t> indices;
  Tables<tflite::Tensor> tensors;
};

class Writer {
 public:
  Writer(const Graph& graph, bool weights_outside) : buffers_(out_, weights_outside) {
    // The ports get their names first. An output may have the name of an input.
    Subgraph main = {.is_main = true};
    for (const Value* input : graph.inputs())
      written_.inputs.push_back(main.port_names[input] = input->name);
    for (size_t i = 0; i < graph.outputs().size(); ++i)
      written_.outputs.push_back(main.port_names[HolderOf(graph.outputs()[i])] =
                                     graph.output_names()[i]);
    for (const auto& [value, name] : main.port_names) pool_.Take(name);
    AddSubgraph(graph, "main", main);

    const auto input_maps = TensorMaps(written_.inputs, Indices(graph.inputs(), main));
    const auto output_maps = TensorMaps(written_.outputs, Indices(graph.outputs(), main));
    const Tables<tflite::SignatureDef> signatures = {
        tflite::CreateSignatureDefDirect(out_, &input_maps, &output_maps, "serving_default")};
    Tables<tflite::Metadata> metadata;
    if (weights_outside) metadata.push_back(Metadata("buffer_location", "outside flatbuffers"));
    // This writes the lists of codes and subgraphs side by side, which written_files.cc looks for.
    tflite::FinishModelBuffer(
        out_, tflite::CreateModelDirect(out_, /*version=*/3, &codes_, &subgraphs_, "tf2onnx-cpp",
                                        &buffers_.tables(), metadata.empty() ? nullptr : &metadata,
                                        &signatures));
  }

  int64_t FileSize() const { return buffers_.FileSize(); }

  ExportedModel Write(AtomicFile& file, const Log& log) {
    buffers_.WriteFile(file, log);
    written_.byte_count = file.size();
    return written_;
  }

 private:
  int32_t AddSubgraph(const Graph& graph, const std::string& name, Subgraph& subgraph) {
    const auto index = static_cast<int32_t>(subgraphs_.size());
    subgraphs_.emplace_back();
    for (const Node& node : graph.nodes()) {
      if (EmittedOp(node) == kWithScale) subgraph.markers[HolderOf(node.output())] = &node;
    }
    const std::vector<int32_t> inputs = Indices(graph.inputs(), subgraph);
    Tables<tflite::Operator> operators;
    for (const Node& node : graph.nodes()) {
      if (node.op != "Constant" && EmittedOp(node) != kWithScale)
        operators.push_back(MakeOperator(node, subgraph));
    }
    written_.node_count += std::ssize(operators);
    const std::vector<int32_t> outputs = Indices(graph.outputs(), subgraph);
    subgraphs_[index] = tflite::CreateSubGraphDirect(out_, &subgraph.tensors, &inputs, &outputs,
                                                     &operators, name.c_str());
    return index;
  }

  // Adds the tensors that the subgraph does not have yet.
  std::vector<int32_t> Indices(const Values& values, Subgraph& subgraph) {
    constexpr int32_t kLeftOut = -1;
    std::vector<int32_t> indices;
    indices.reserve(values.size());
    for (const Value* value : values) {
      if (value == nullptr) {
        indices.push_back(kLeftOut);
        continue;
      }
      const auto [entry, is_new] =
          subgraph.indices.emplace(HolderOf(value), subgraph.tensors.size());
      if (is_new) subgraph.tensors.push_back(MakeTensor(*entry->first, subgraph));
      indices.push_back(entry->second);
    }
    return indices;
  }

  Tables<tflite::TensorMap> TensorMaps(const std::vector<std::string>& names,
                                       const std::vector<int32_t>& indices) {
    Tables<tflite::TensorMap> maps(names.size());
    for (size_t i = 0; i < names.size(); ++i)
      maps[i] = tflite::CreateTensorMap(out_, out_.CreateString(names[i]), indices[i]);
    return maps;
  }

  flatbuffers::Offset<tflite::Metadata> Metadata(const char* name, std::string_view text) {
    const Tensor bytes = Tensor::FromBytes(DType::kUInt8, {std::ssize(text)}, text);
    return tflite::CreateMetadataDirect(out_, name, buffers_.IndexOf(bytes));
  }

  // A tensor that stands for no ONNX value is called "node;op", so that it can't be taken for one.
  std::string NameOf(const Value& value) {
    const Node* node = value.producer();
    if (node == nullptr) return pool_.Take(";input");
    const std::string label = OnnxLabelOf(value);
    return pool_.Take(
        label.empty() ? absl::StrCat(node->name, ";", EmittedOp(*node).value_or("Const")) : label);
  }

  // Most lists of zero points are equal, so each is stored once.
  flatbuffers::Offset<tflite::QuantizationParameters> MakeQuantization(const Node& marker) {
    const std::vector<double> scales = marker.attributes.Get<Tensor>("scale").ToDoubles();
    const auto [zeros, is_new] =
        zero_points_.try_emplace(marker.attributes.Get<Tensor>("zero").ToInts());
    if (is_new) zeros->second = out_.CreateVector(zeros->first);
    return tflite::CreateQuantizationParameters(
        out_, out_.CreateVector(std::vector<float>(scales.begin(), scales.end())), zeros->second,
        tflite::QuantizationDetails::NONE, /*details=*/0,
        static_cast<int32_t>(marker.attributes.GetOr<int64_t>("axis", 0)));
  }

  // A free size is 1 until the inputs are resized.
  flatbuffers::Offset<tflite::Tensor> MakeTensor(const Value& value, const Subgraph& subgraph) {
    const Node* marker = subgraph.markers.contains(&value) ? subgraph.markers.at(&value) : nullptr;
    const Tensor* data = (MarkerOf(value) != nullptr ? *marker->input(0) : value).constant();
    const Value& labelled =
        marker != nullptr && OnnxValueOf(*marker->output()) ? *marker->output() : value;
    const std::string name =
        subgraph.port_names.contains(&value) ? subgraph.port_names.at(&value) : NameOf(labelled);
    if (subgraph.is_main && data == nullptr) written_.Note(name, labelled);
    std::vector<int32_t> sizes;
    std::vector<int32_t> signature;
    for (const Dim& dim : value.type.shape.value_or(Dims{})) {
      if (dim.is_static() && dim.value() > INT32_MAX)
        FailUnsupported(name, " has a size of ", dim.value(), ", which TFLite can't hold");
      signature.push_back(dim.is_static() ? static_cast<int32_t>(dim.value()) : -1);
      sizes.push_back(std::abs(signature.back()));
    }
    if (data != nullptr && data->size() > INT32_MAX)
      FailUnsupported(name, " has ", data->size(), " elements, and TFLite counts them in int32");
    const uint32_t buffer = data != nullptr ? buffers_.IndexOf(*data) : 0;
    const auto quantization = marker != nullptr ? MakeQuantization(*marker) : 0;
    const auto shape = out_.CreateVector(sizes);
    const auto shape_signature = sizes != signature ? out_.CreateVector(signature) : 0;
    return tflite::CreateTensor(out_, shape, TfliteType(value.dtype()), buffer,
                                out_.CreateString(name), quantization, /*is_variable=*/false,
                                /*sparsity=*/0, shape_signature, value.has_rank());
  }

  uint32_t CodeIndexOf(tflite::BuiltinOperator code, int version) {
    const auto [entry, is_new] = code_indices_.emplace(std::pair(code, version), codes_.size());
    if (is_new) {
      const auto old_code = static_cast<int8_t>(
          std::min(code, tflite::BuiltinOperator::PLACEHOLDER_FOR_GREATER_OP_CODES));
      codes_.push_back(
          tflite::CreateOperatorCode(out_, old_code, /*custom_code=*/0, version, code));
    }
    return entry->second;
  }

  flatbuffers::Offset<tflite::Operator> MakeOperator(const Node& node, Subgraph& subgraph) {
    const Builtin* builtin = FindBuiltin(EmittedOp(node).value_or(""));
    if (builtin == nullptr) FailInternal(node.op, " was not legalized for TFLite");
    const std::vector<int32_t> inputs = Indices(node.inputs(), subgraph);
    const std::vector<int32_t> outputs = Indices(node.outputs(), subgraph);
    SubgraphIndices regions;
    for (const auto& [key, value] : node.attributes) {
      Subgraph inner;
      if (const auto* region = std::get_if<Region>(&value))
        regions[key] = AddSubgraph(*region->graph, absl::StrCat(node.name, ";", key), inner);
    }
    const TfliteOptions options = WriteTfliteOptions(builtin->code, node, regions, out_);
    return tflite::CreateOperatorDirect(out_, CodeIndexOf(builtin->code, VersionOf(*builtin, node)),
                                        &inputs, &outputs, options.kind, options.table);
  }

  flatbuffers::FlatBufferBuilder out_;
  TfliteBuffers buffers_;
  ExportedModel written_;
  NamePool pool_;
  Tables<tflite::SubGraph> subgraphs_;
  Tables<tflite::OperatorCode> codes_;
  std::map<std::pair<tflite::BuiltinOperator, int>, uint32_t> code_indices_;
  std::map<Ints, flatbuffers::Offset<flatbuffers::Vector<int64_t>>> zero_points_;
};

}  // namespace

ExportedModel WriteTfliteModel(const Graph& graph, bool weights_outside, AtomicFile& file,
                               const Log& log) {
  Writer writer(graph, weights_outside);
  if (!weights_outside && std::cmp_greater_equal(writer.FileSize(), INT32_MAX))
    return WriteTfliteModel(graph, /*weights_outside=*/true, file, log);
  return writer.Write(file, log);
}

}  // namespace tf2onnx
