// LiteRT as a row of the table of frameworks.

#include <algorithm>

#include "ir/regions.h"
#include "ir/traversal.h"
#include "loader/tflite/tflite_model.h"
#include "normalize/tflite/prepare.h"
#include "tflite_ops/source_ops.h"
#include "verify/frameworks.h"

namespace tf2onnx {
namespace {

// A float lies on the levels that DEQUANTIZE makes it of. An input is meant for those of QUANTIZE.
const Value* StoredForm(const Value& tensor) {
  const Node& node = *tensor.producer();
  if (node.op == "DEQUANTIZE") return node.optional_input(0);
  const bool is_float_input = node.op == "Placeholder" && !tensor.quantization;
  if (!is_float_input || tensor.uses().size() != 1) return &tensor;
  const Node& reader = *tensor.uses().begin()->node;
  return reader.op == "QUANTIZE" ? reader.output() : &tensor;
}

const Quantization* LevelsBehind(const Value& tensor) {
  const Value* stored = StoredForm(tensor);
  const Quantization* quantization = stored != nullptr ? stored->quantization.get() : nullptr;
  return quantization != nullptr && quantization->is_for_whole_tensor() ? quantization : nullptr;
}

bool IsDequantized(const Value& tensor) { return tensor.quantization && IsFloat(tensor.dtype()); }

bool HasLevelsOf(const Value* value, int64_t bytes) {
  return value != nullptr && value->quantization &&
         SizeOf(value->quantization->zero.dtype()) == bytes;
}

// With 8-bit weights on float data, LiteRT rounds that data to 8 bits.
bool IsHybrid(const Node& node) {
  const auto is_weights = [](const Value* input) { return HasLevelsOf(input, 1); };
  const Value* data = node.optional_input(node.op == "TRANSPOSE_CONV" ? 2 : 0);
  return data != nullptr && IsFloat(data->dtype()) && !data->quantization &&
         std::ranges::any_of(node.inputs(), is_weights);
}

// Whether LiteRT rounds data to this many bytes in the node.
bool RoundsTo(const Node& node, int64_t bytes) {
  if (node.op == "Const" || node.op == "GATHER" || node.output_count() == 0) return false;
  const auto rounds_inside = [&](const Graph* region) {
    return HasNode(*region, [&](const Node& inner) {
      return RegionsOf(inner).empty() && RoundsTo(inner, bytes);
    });
  };
  return HasLevelsOf(node.output(), bytes) || (bytes == 1 && IsHybrid(node)) ||
         std::ranges::any_of(RegionsOf(node), rounds_inside);
}

// Not those that --dequantize has made floats, which LiteRT must round.
ValueSet TensorsOnBothSides(const Pairing& pairing) {
  ValueSet tensors;
  for (const auto* values : {&pairing.inputs, &pairing.results}) {
    for (const PairedValue& value : *values) {
      if (value.tensor != nullptr && !IsDequantized(*value.tensor)) tensors.insert(value.tensor);
    }
  }
  return tensors;
}

// Such a layer is right to a level or two, since both sides compute it from the same numbers.
bool RoundsOnlyItsResult(const Node& node, const ValueSet& shared) {
  const auto is_same = [&](const Value* input) {
    return input == nullptr || input->constant() != nullptr || shared.contains(input);
  };
  const bool is_recurrent = !node.attributes.GetOr(kOverwrittenInputs, Ints()).empty();
  const bool rounds_inside =
      is_recurrent || !RegionsOf(node).empty() || RoundsTo(node, 2) || IsHybrid(node);
  return !rounds_inside && !IsDequantized(*node.output()) &&
         std::ranges::all_of(node.inputs(), is_same);
}

Json DescribeTflite(const Reference& reference, Json constants) {
  const auto& model = dynamic_cast<const TfliteModel&>(*reference.model);
  for (const auto& [name, constant] : constants.items())
    constant["index"] = model.tensor_indices.at(name);
  return {{"constants", constants}, {"signature", reference.signature}, {"member", model.member}};
}

// Where LiteRT has the value, and what its levels stand for.
void AddTfliteOrigin(const Reference& reference, const PairedValue& value, Json& origin) {
  const auto& model = dynamic_cast<const TfliteModel&>(*reference.model);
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

// Lowers the precision of what is computed from quantized tensors. As rounding adds up from layer
// to layer, the outputs then tell little, so the layers are isolated if their names are known.
void NoteQuantization(const Reference& reference, const Outline& onnx, Pairing& pairing) {
  const ValueSet shared = onnx.is_ours ? TensorsOnBothSides(pairing) : ValueSet();
  for (const auto& [bytes, precision] : {std::pair(2, DType::kInt16), {1, DType::kInt8}}) {
    Values rounded;
    for (const Node* node : reference.interface.NeededNodes()) {
      if (RoundsTo(*node, bytes)) std::ranges::copy(node->outputs(), std::back_inserter(rounded));
    }
    if (rounded.empty()) continue;
    pairing.isolates_layers = onnx.is_ours;
    NodeSet affected = Downstream(rounded);
    for (const Value* value : rounded) affected.insert(value->producer());
    for (PairedValue& output : pairing.outputs) {
      if (affected.contains(output.tensor->producer())) output.precision = precision;
    }
    for (PairedValue& layer : pairing.results) {
      const Node* node = layer.tensor != nullptr ? layer.tensor->producer() : nullptr;
      if (affected.contains(node) && !RoundsOnlyItsResult(*node, shared))
        layer.precision = precision;
    }
  }
}

const Signature* TfliteSignature(const SourceModel& model, const Source& source) {
  return &ChosenSignature(dynamic_cast<const TfliteModel&>(model), source.signature_def,
                          !source.bundle_model.empty());
}

}  // namespace

constexpr Framework kLiteRtFramework = {.name = "LiteRT",
                                        .runs =
                                            [](const SourceModel& model) {
                                              return dynamic_cast<const TfliteModel*>(&model) !=
                                                     nullptr;
                                            },
                                        .has_plain_names = true,
                                        .choose_signature = TfliteSignature,
                                        .note_precision = NoteQuantization,
                                        .describe = DescribeTflite,
                                        .add_origin = AddTfliteOrigin};

}  // namespace tf2onnx
