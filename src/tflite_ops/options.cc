#include "tflite_ops/options.h"

#include <variant>

#include "absl/container/flat_hash_map.h"
#include "tf_ops/target_ops.h"

namespace tf2onnx {
namespace {

// In the order of the table. A bool is a byte.
using Fields = std::vector<std::variant<int8_t, int32_t, float, std::vector<int32_t>>>;

struct Settings {
  int8_t flag(const char* name) const {
    return static_cast<int8_t>(node.attributes.GetOr(name, false));
  }
  int32_t number(const char* name) const {
    return static_cast<int32_t>(node.attributes.Get<int64_t>(name));
  }
  int32_t along(const char* name, int axis) const {
    return static_cast<int32_t>(node.attributes.Get<Ints>(name).at(axis));
  }
  int8_t padding() const {
    return static_cast<int8_t>(node.attributes.Get<std::string>("padding") == "VALID");
  }
  int8_t result_type() const { return TfliteType(node.output()->dtype()); }
  int8_t activation() const {
    const std::string op = node.attributes.GetOr<std::string>("activation", "");
    return static_cast<int8_t>(op == "Relu" ? 1 : op == "ReluN1To1" ? 2 : op == "Relu6" ? 3 : 0);
  }

  const Node& node;
};

std::pair<uint8_t, Fields> WindowOptions(std::string_view op, const Settings& s) {
  constexpr int kHeight = 1;
  constexpr int kWidth = 2;
  if (op == "Conv3D")
    return {106,
            {s.padding(), s.along("strides", 1), s.along("strides", 3), s.along("strides", 2),
             s.activation()}};
  Fields fields = {s.padding(), s.along("strides", kWidth), s.along("strides", kHeight)};
  if (op == "Conv2DBackpropInput") return {49, fields};
  if (op.ends_with("Pool")) {
    fields.insert(fields.end(),
                  {s.along("ksize", kWidth), s.along("ksize", kHeight), s.activation()});
    return {5, fields};
  }
  if (op != "Conv2D") fields.emplace_back(s.number("multiplier"));
  fields.insert(fields.end(),
                {s.activation(), s.along("dilations", kWidth), s.along("dilations", kHeight)});
  return {op == "Conv2D" ? 1 : 2, fields};
}

std::pair<uint8_t, Fields> OptionsOf(std::string_view op, const Settings& s) {
  constexpr int8_t kNo = 0;
  constexpr int8_t kYes = 1;
  if (s.node.attributes.Has("padding")) return WindowOptions(op, s);
  if (s.node.attributes.Has("keep_dims")) return {27, {s.flag("keep_dims")}};
  if (op == "AddV2") return {11, {s.activation()}};
  if (op == "ArgMax") return {40, {s.result_type()}};
  if (op == "ArgMin") return {57, {s.result_type()}};
  if (op == "BatchMatMulV2") return {101, {}};
  if (op == "ConcatV2") return {10, {s.number("axis")}};
  if (op == "Cumsum") return {102, {s.flag("exclusive"), s.flag("reverse")}};
  if (op == "DepthToSpace") return {94, {s.number("block_size")}};
  if (op == "Div" || op == "RealDiv") return {29, {s.activation()}};
  if (op == "FullyConnected") return {8, {s.activation(), kNo, /*keep_num_dims=*/kYes}};
  if (op == "GatherV2") return {23, {s.number("axis")}};
  if (op == "Gelu") return {116, {s.flag("approximate")}};
  if (op == "LeakyRelu") return {75, {s.node.attributes.Get<float>("alpha")}};
  if (op == "MirrorPad") return {77, {}};
  if (op == "Mul") return {21, {s.activation()}};
  if (op == "ResizeBilinear")
    return {15, {0, 0, s.flag("align_corners"), s.flag("half_pixel_centers")}};
  if (op == "ResizeNearestNeighbor")
    return {74, {s.flag("align_corners"), s.flag("half_pixel_centers")}};
  if (op == "ReverseSequence") return {87, {s.number("seq_dim"), s.number("batch_dim")}};
  if (op == "Shape") return {55, {s.result_type()}};
  if (op == "Softmax") return {9, {/*beta=*/1.0F}};
  if (op == "SpaceToDepth") return {19, {s.number("block_size")}};
  if (op == "SplitV") return {79, {static_cast<int32_t>(s.node.output_count())}};
  if (op == "StridedSlice") return {32, {}};
  if (op == "Sub") return {28, {s.activation()}};
  if (op != "Squeeze") return {};
  const Ints& axes = s.node.attributes.Get<Ints>("squeeze_dims");
  return {30, {std::vector<int32_t>(axes.begin(), axes.end())}};
}

}  // namespace

int8_t TfliteType(DType dtype) {
  static const absl::flat_hash_map<DType, int8_t> codes = {
      {DType::kFloat32, 0}, {DType::kFloat16, 1}, {DType::kInt32, 2}, {DType::kUInt8, 3},
      {DType::kInt64, 4},   {DType::kBool, 6},    {DType::kInt16, 7}, {DType::kInt8, 9},
      {DType::kUInt32, 15}, {DType::kUInt16, 16}};
  const auto found = codes.find(dtype);
  if (found == codes.end()) FailUnsupported("TFLite has no ", NameOf(dtype));
  return found->second;
}

TfliteOptions WriteTfliteOptions(const Node& node, flatbuffers::FlatBufferBuilder& out) {
  const auto [kind, fields] = OptionsOf(*EmittedOp(node), {node});
  if (kind == 0) return {};
  // A table has at most one list, which has to be written before it.
  flatbuffers::Offset<void> list;
  for (const auto& field : fields) {
    if (const auto* items = std::get_if<std::vector<int32_t>>(&field))
      list = out.CreateVector(*items).Union();
  }
  const flatbuffers::uoffset_t start = out.StartTable();
  for (int i = 0; i < std::ssize(fields); ++i) {
    const auto add = [&]<typename T>(const T& value) {
      if constexpr (std::is_arithmetic_v<T>) {
        // No field whose default is not 0 is ever given 0.
        out.AddElement<T>(TfliteField(i), value, 0);
      } else {
        out.AddOffset(TfliteField(i), list);
      }
    };
    std::visit(add, fields[i]);
  }
  return {kind, out.EndTable(start)};
}

}  // namespace tf2onnx
