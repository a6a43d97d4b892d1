#pragma once

#include "base/json.h"
#include "verify/pairing.h"

// The two JSON texts that pass between `verify` and its Python side.
namespace tf2onnx {

// What plan.py reads. `reference` may be null.
Json PlanOf(const Outline& onnx, const Reference* reference, const Pairing& pairing,
            const ComparisonOptions& options);

// Throws the error that the text tells of, if any, and logs its warnings.
Json ParseAnswer(std::string_view text, const Log& log);
Verification ParseFindings(const Json& json, const Pairing& pairing);

}  // namespace tf2onnx
