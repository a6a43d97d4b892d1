#pragma once

#include "loader/tflite/tflite_model.h"
#include "normalize/normalize.h"

namespace tf2onnx {

// Fails where the user has to choose a model of the bundle, or a signature.
const Signature& ChosenSignature(const TfliteModel& model, const std::optional<std::string>& wanted,
                                 bool names_member);

// Chooses the part that the request asks for, with its state and its metadata. There may be no
// outputs.
Interface PrepareTflite(TfliteModel& model, const Signature& signature,
                        const NormalizeRequest& request, const Log& log);

}  // namespace tf2onnx
