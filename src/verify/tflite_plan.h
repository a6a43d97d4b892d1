#pragma once

#include "base/json.h"
#include "loader/tflite/tflite_model.h"
#include "verify/pairing.h"

// What the plan says only of a TFLite model; see plan.py.
namespace tf2onnx {

// `constants` are those of --constant, by tensor.
Json TfliteSourceJson(const TfliteModel& model, const std::string& signature, Json constants);

// Adds where LiteRT has the value, and what its levels stand for.
void AddTfliteOrigin(const TfliteModel& model, const PairedValue& value, Json& origin);

// Lowers the precision of what is computed from quantized tensors. As rounding adds up from layer
// to layer, the outputs then tell little, so the layers are isolated if their names are known.
void NoteQuantization(const Reference& reference, const Outline& onnx, Pairing& pairing);

}  // namespace tf2onnx
