#include "verify/tflite_plan.h"

#include <algorithm>

#include "ir/match.h"
#include "ir/regions.h"
#include "ir/traversal.h"

namespace tf2onnx {
namespace {

// A float that DEQUANTIZE makes lies on the levels of its input.
const Quantization* LevelsBehind(const Value& tensor) {
  const Node& node = *tensor.producer();
  const Value* stored = node.op == "DEQUANTIZE" ? node.optional_input(0) : &tensor;
  const Quantization* quantization = stored != nullptr ? stored->quantization.get() : nullptr;
  return quantization != nullptr && quantization->is_for_whole_tensor() ? quantization : nullptr;
}

// Whether LiteRT rounds data to this many bytes in the node. With 8-bit weights on float data, it
// rounds that data to 8 bits.
bool RoundsTo(const Node& node, int64_t bytes) {
  const auto has_such_levels = [&](const Value* value) {
    return value != nullptr && value->quantization &&
           SizeOf(value->quantization->zero.dtype()) == bytes;
  };
  if (node.op == "Const" || node.output_count() == 0) return false;
  const bool is_hybrid = !node.output()->quantization && node.inputs().size() > 1 &&
                         !IsOneOf(node.op, {"EMBEDDING_LOOKUP", "GATHER"});
  const auto rounds_inside = [&](const Graph* region) {
    return HasNode(*region, [&](const Node& inner) {
      return RegionsOf(inner).empty() && RoundsTo(inner, bytes);
    });
  };
  return (node.op != "GATHER" && has_such_levels(node.output())) ||
         (is_hybrid && std::ranges::any_of(node.inputs(), has_such_levels)) ||
         std::ranges::any_of(RegionsOf(node), rounds_inside);
}

}  // namespace

Json TfliteSourceJson(const TfliteModel& model, Json constants) {
  for (const auto& [name, constant] : constants.items())
    constant["index"] = model.tensor_indices.at(name);
  return {{"format", model.format_name},
          {"constants", constants},
          {"subgraph", model.subgraph},
          {"member", model.member}};
}

void AddTfliteOrigin(const TfliteModel& model, const PairedValue& value, Json& origin) {
  const Value& tensor = *value.tensor;
  if (const Quantization* levels = LevelsBehind(tensor))
    origin["levels"] = {{"dtype", NameOf(levels->zero.dtype())},
                        {"scale", levels->scale.ToDoubles()[0]},
                        {"zero_point", levels->zero.ToInts()[0]}};
  if (value.port == nullptr || !value.port->is_state) {
    if (const auto index = model.tensor_indices.find(tensor.name);
        index != model.tensor_indices.end())
      origin["index"] = index->second;
    return;
  }
  for (const TfliteVariable& variable : model.variables) {
    if (&tensor != variable.first && &tensor != variable.last) continue;
    origin.update({{"variable", variable.name},
                   {"container", OrNull(variable.container)},
                   {"index", OrNull(variable.tensor_index)}});
  }
}

void NoteQuantization(const Reference& reference, Pairing& pairing) {
  for (const auto& [bytes, precision] : {std::pair(2, DType::kInt16), {1, DType::kInt8}}) {
    Values rounded;
    for (const Node* node : reference.interface.NeededNodes()) {
      if (node->dialect == Dialect::kTflite && RoundsTo(*node, bytes))
        std::ranges::copy(node->outputs(), std::back_inserter(rounded));
    }
    NodeSet affected = Downstream(rounded);
    for (const Value* value : rounded) affected.insert(value->producer());
    for (auto* values : {&pairing.results, &pairing.outputs}) {
      for (PairedValue& value : *values) {
        if (value.tensor != nullptr && affected.contains(value.tensor->producer()))
          value.precision = precision;
      }
    }
  }
}

}  // namespace tf2onnx
