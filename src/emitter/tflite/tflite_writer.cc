#include "emitter/tflite/tflite_writer.h"

#include <algorithm>

#include "base/name_pool.h"
#include "tf_ops/target_ops.h"
#include "tflite_ops/builtins.h"
#include "tflite_ops/options.h"

namespace tf2onnx {
namespace {

template <typename Table>
using Tables = std::vector<flatbuffers::Offset<Table>>;

// Kernels read weights with vector instructions, straight from the mapped file.
constexpr size_t kWeightAlignment = 64;

// An upper bound for the size of the file.
double SizeLimitOf(const Graph& graph) {
  constexpr double kPerTensor = 512;
  double size = kPerTensor;
  const auto add = [&](const Value* value, size_t name_size) {
    size += kPerTensor + static_cast<double>(2 * (name_size + value->name.size()) +
                                             8 * (value->rank() + value->uses().size()));
    if (const Tensor* tensor = value->constant())
      size += static_cast<double>(tensor->size()) * SizeOf(tensor->dtype());
  };
  for (const Value* input : graph.inputs()) add(input, 0);
  for (const Node& node : graph.nodes()) {
    for (const Value* output : node.outputs()) add(output, node.name.size());
  }
  for (const std::string& name : graph.output_names()) size += kPerTensor + 2.0 * name.size();
  return size;
}

class Writer {
 public:
  explicit Writer(size_t size) : out_(size) { buffers_.push_back(tflite::CreateBuffer(out_)); }

  std::string_view Write(const Graph& graph) {
    // The ports get their names first. An output may have the name of an input.
    absl::flat_hash_map<const Value*, std::string> ports;
    for (const Value* input : graph.inputs()) written.inputs.push_back(ports[input] = input->name);
    for (size_t i = 0; i < graph.outputs().size(); ++i)
      written.outputs.push_back(ports[graph.outputs()[i]] = graph.output_names()[i]);
    for (const auto& [value, name] : ports) pool_.Take(name);

    for (const Value* input : graph.inputs()) AddTensor(*input, input->name);
    Tables<tflite::Operator> operators;
    for (const Node& node : graph.nodes()) {
      for (const Value* output : node.outputs())
        AddTensor(*output, ports.contains(output) ? ports.at(output) : NameOf(*output));
      if (node.op != "Constant") operators.push_back(MakeOperator(node));
    }
    written.node_count = std::ssize(operators);
    const std::vector<int32_t> inputs = Indices(graph.inputs());
    const std::vector<int32_t> outputs = Indices(graph.outputs());
    const Tables<tflite::SubGraph> subgraphs = {
        tflite::CreateSubGraphDirect(out_, &tensors_, &inputs, &outputs, &operators, "main")};
    const Tables<tflite::TensorMap> input_maps = TensorMaps(written.inputs, inputs);
    const Tables<tflite::TensorMap> output_maps = TensorMaps(written.outputs, outputs);
    const Tables<tflite::SignatureDef> signatures = {
        tflite::CreateSignatureDefDirect(out_, &input_maps, &output_maps, "serving_default")};
    // This writes the lists of codes and subgraphs side by side, which written_files.cc looks for.
    tflite::FinishModelBuffer(
        out_, tflite::CreateModelDirect(out_, /*version=*/3, &codes_, &subgraphs, "tf2onnx-cpp",
                                        &buffers_, /*metadata=*/nullptr, &signatures));
    return {reinterpret_cast<const char*>(out_.GetBufferPointer()), out_.GetSize()};
  }

  ExportedModel written;

 private:
  std::vector<int32_t> Indices(const Values& values) const {
    std::vector<int32_t> indices;
    indices.reserve(values.size());
    for (const Value* value : values) indices.push_back(indices_.at(value));
    return indices;
  }

  Tables<tflite::TensorMap> TensorMaps(const std::vector<std::string>& names,
                                       const std::vector<int32_t>& indices) {
    Tables<tflite::TensorMap> maps(names.size());
    for (size_t i = 0; i < names.size(); ++i)
      maps[i] = tflite::CreateTensorMap(out_, out_.CreateString(names[i]), indices[i]);
    return maps;
  }

  // A tensor that stands for no ONNX value is called "node;op", so that it can't be taken for one.
  std::string NameOf(const Value& value) {
    const Node& node = *value.producer();
    const std::string label = OnnxLabelOf(value);
    return pool_.Take(
        label.empty() ? absl::StrCat(node.name, ";", EmittedOp(node).value_or("Const")) : label);
  }

  uint32_t AddBuffer(const Tensor& tensor) {
    if (tensor.size() == 0) return 0;
    out_.ForceVectorAlignment(tensor.byte_size(), 1,
                              tensor.is_small() ? sizeof(int64_t) : kWeightAlignment);
    uint8_t* place = nullptr;
    const auto data = out_.CreateUninitializedVector(tensor.byte_size(), &place);
    tensor.CopyTo(reinterpret_cast<char*>(place));
    buffers_.push_back(tflite::CreateBuffer(out_, data));
    return buffers_.size() - 1;
  }

  // A free size is 1 until the inputs are resized.
  void AddTensor(const Value& value, const std::string& name) {
    std::vector<int32_t> sizes;
    std::vector<int32_t> signature;
    for (const Dim& dim : value.dims()) {
      if (dim.is_static() && dim.value() > INT32_MAX)
        FailUnsupported(name, " has a size of ", dim.value(), ", which TFLite can't hold");
      signature.push_back(dim.is_static() ? static_cast<int32_t>(dim.value()) : -1);
      sizes.push_back(std::abs(signature.back()));
    }
    const uint32_t buffer = value.constant() != nullptr ? AddBuffer(*value.constant()) : 0;
    if (value.constant() == nullptr) written.Note(name, value);
    indices_[&value] = static_cast<int32_t>(tensors_.size());
    const auto shape = out_.CreateVector(sizes);
    const auto shape_signature = sizes != signature ? out_.CreateVector(signature) : 0;
    tensors_.push_back(tflite::CreateTensor(out_, shape, TfliteType(value.dtype()), buffer,
                                            out_.CreateString(name), /*quantization=*/0,
                                            /*is_variable=*/false, /*sparsity=*/0, shape_signature,
                                            /*has_rank=*/true));
  }

  uint32_t CodeIndexOf(const Builtin& builtin) {
    const auto [entry, is_new] = code_indices_.emplace(builtin.code, codes_.size());
    if (is_new) {
      const auto old_code = static_cast<int8_t>(
          std::min(builtin.code, tflite::BuiltinOperator::PLACEHOLDER_FOR_GREATER_OP_CODES));
      codes_.push_back(tflite::CreateOperatorCode(out_, old_code, /*custom_code=*/0,
                                                  builtin.version, builtin.code));
    }
    return entry->second;
  }

  flatbuffers::Offset<tflite::Operator> MakeOperator(const Node& node) {
    const Builtin* builtin = FindBuiltin(EmittedOp(node).value_or(""));
    if (builtin == nullptr) FailInternal(node.op, " was not legalized for TFLite");
    const TfliteOptions options = WriteTfliteOptions(builtin->code, node, out_);
    const std::vector<int32_t> inputs = Indices(node.inputs());
    const std::vector<int32_t> outputs = Indices(node.outputs());
    return tflite::CreateOperatorDirect(out_, CodeIndexOf(*builtin), &inputs, &outputs,
                                        options.kind, options.table);
  }

  flatbuffers::FlatBufferBuilder out_;
  NamePool pool_;
  Tables<tflite::Buffer> buffers_;
  Tables<tflite::Tensor> tensors_;
  Tables<tflite::OperatorCode> codes_;
  absl::flat_hash_map<const Value*, int32_t> indices_;
  absl::flat_hash_map<tflite::BuiltinOperator, uint32_t> code_indices_;
};

}  // namespace

ExportedModel WriteTfliteModel(const Graph& graph, AtomicFile& file) {
  const double size = SizeLimitOf(graph);
  if (size >= INT32_MAX)
    FailUnsupported("the model would pass the 2 GiB that a TFLite file holds; try --fp16");
  Writer writer(static_cast<size_t>(size));
  file.Write(writer.Write(graph));
  writer.written.byte_count = file.size();
  return writer.written;
}

}  // namespace tf2onnx
