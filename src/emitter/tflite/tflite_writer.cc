#include "emitter/tflite/tflite_writer.h"

#include <algorithm>

#include "emitter/name_pool.h"
#include "tflite_ops/options.h"
#include "tf_ops/target_ops.h"

namespace tf2onnx {
namespace {

using Table = flatbuffers::Offset<void>;
using Tables = std::vector<Table>;

// Kernels read weights with vector instructions, straight from the mapped file.
constexpr size_t kWeightAlignment = 64;

// More than the file will take.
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
  explicit Writer(size_t size) : out_(size) { buffers_.push_back(MakeTable({})); }

  std::string_view Write(const Graph& graph) {
    // The ports get their names first. An output may have the name of an input.
    absl::flat_hash_map<const Value*, std::string> ports;
    for (const Value* input : graph.inputs()) written.inputs.push_back(ports[input] = input->name);
    for (size_t i = 0; i < graph.outputs().size(); ++i)
      written.outputs.push_back(ports[graph.outputs()[i]] = graph.output_names()[i]);
    for (const auto& [value, name] : ports) pool_.Take(name);

    for (const Value* input : graph.inputs()) AddTensor(*input, input->name);
    Tables operators;
    for (const Node& node : graph.nodes()) {
      for (const Value* output : node.outputs())
        AddTensor(*output, ports.contains(output) ? ports.at(output) : NameOf(*output));
      if (node.op != "Constant") operators.push_back(MakeOperator(node));
    }
    written.node_count = std::ssize(operators);
    const Table subgraph = MakeTable({{0, List(tensors_)},
                                      {1, Indices(graph.inputs())},
                                      {2, Indices(graph.outputs())},
                                      {3, List(operators)},
                                      {4, Text("main")}});
    const Table signature = MakeTable({{0, TensorMaps(written.inputs, graph.inputs())},
                                       {1, TensorMaps(written.outputs, graph.outputs())},
                                       {2, Text("serving_default")}});
    constexpr int32_t kSchemaVersion = 3;
    out_.Finish(MakeTable({{1, List(codes_)},
                           {2, List({subgraph})},
                           {3, Text("tf2onnx-cpp")},
                           {4, List(buffers_)},
                           {7, List({signature})}},
                          {{0, kSchemaVersion}}),
                "TFL3");
    return {reinterpret_cast<const char*>(out_.GetBufferPointer()), out_.GetSize()};
  }

  ExportedModel written;

 private:
  template <typename T>
  using Fields = std::vector<std::pair<int, T>>;

  Table MakeTable(const Fields<Table>& parts, const Fields<int32_t>& numbers = {},
                  const Fields<int8_t>& bytes = {}) {
    const flatbuffers::uoffset_t start = out_.StartTable();
    for (const auto& [position, part] : parts) out_.AddOffset(TfliteField(position), part);
    for (const auto& [position, number] : numbers)
      out_.AddElement<int32_t>(TfliteField(position), number, 0);
    for (const auto& [position, byte] : bytes)
      out_.AddElement<int8_t>(TfliteField(position), byte, 0);
    return out_.EndTable(start);
  }

  Table List(const Tables& tables) { return out_.CreateVector(tables).Union(); }
  Table Numbers(const std::vector<int32_t>& numbers) { return out_.CreateVector(numbers).Union(); }
  Table Text(const std::string& text) { return out_.CreateString(text).Union(); }

  Table Indices(const Values& values) {
    std::vector<int32_t> indices;
    for (const Value* value : values) indices.push_back(indices_.at(value));
    return Numbers(indices);
  }

  Table TensorMaps(const std::vector<std::string>& names, const Values& values) {
    Tables maps;
    for (size_t i = 0; i < names.size(); ++i)
      maps.push_back(MakeTable({{0, Text(names[i])}}, {{1, indices_.at(values[i])}}));
    return List(maps);
  }

  // One that stands for no ONNX value must not look like one.
  std::string NameOf(const Value& value) {
    const Node& node = *value.producer();
    const std::string label = OnnxLabelOf(value);
    return pool_.Take(
        label.empty() ? absl::StrCat(node.name, ";", EmittedOp(node).value_or("Const")) : label);
  }

  int32_t AddBuffer(const Tensor& tensor) {
    if (tensor.size() == 0) return 0;
    out_.ForceVectorAlignment(tensor.byte_size(), 1,
                              tensor.is_small() ? sizeof(int64_t) : kWeightAlignment);
    uint8_t* place = nullptr;
    const Table data = out_.CreateUninitializedVector(tensor.byte_size(), 1, 1, &place);
    tensor.CopyTo(reinterpret_cast<char*>(place));
    buffers_.push_back(MakeTable({{0, data}}));
    return static_cast<int32_t>(buffers_.size() - 1);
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
    const int32_t buffer = value.constant() != nullptr ? AddBuffer(*value.constant()) : 0;
    if (value.constant() == nullptr) written.Note(name, value);
    indices_[&value] = static_cast<int32_t>(tensors_.size());
    tensors_.push_back(MakeTable({{0, Numbers(sizes)},
                                  {3, Text(name)},
                                  {7, sizes != signature ? Numbers(signature) : Table()}},
                                 {{2, buffer}},
                                 {{1, TfliteType(value.dtype())}, {/*has_rank*/ 8, 1}}));
  }

  int32_t CodeOf(const TargetOp& op) {
    const auto [entry, is_new] =
        code_indices_.emplace(op.builtin, static_cast<int32_t>(codes_.size()));
    // Old runtimes read a code of one byte.
    if (is_new)
      codes_.push_back(MakeTable({}, {{2, op.version}, {3, op.builtin}},
                                 {{0, static_cast<int8_t>(std::min(op.builtin, INT8_MAX))}}));
    return entry->second;
  }

  Table MakeOperator(const Node& node) {
    const int32_t code = CodeOf(FindTargetOp(*EmittedOp(node)));
    const TfliteOptions options = WriteTfliteOptions(node, out_);
    return MakeTable(
        {{1, Indices(node.inputs())}, {2, Indices(node.outputs())}, {4, options.table}},
        {{0, code}}, {{3, static_cast<int8_t>(options.kind)}});
  }

  flatbuffers::FlatBufferBuilder out_;
  NamePool pool_;
  Tables buffers_;
  Tables tensors_;
  Tables codes_;
  absl::flat_hash_map<const Value*, int32_t> indices_;
  absl::flat_hash_map<int, int32_t> code_indices_;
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
