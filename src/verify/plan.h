#pragma once

#include "base/json.h"
#include "verify/pairing.h"

// The two JSON texts that pass between `verify` and its Python side.
namespace tf2onnx {

// What plan.py reads. `reference` may be null.
Json PlanOf(const Outline& onnx, const Reference* reference, const Pairing& pairing,
            const ComparisonOptions& options);

// Throws the error that the text tells of, if any.
Verification ParseFindings(std::string_view text, const Pairing& pairing, const Log& log);

}  // namespace tf2onnx
