#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "ir/match.h"

namespace tf2onnx {

// The attributes in which an op names functions of scalars.
inline std::vector<std::string_view> ComputationsOf(std::string_view op) {
  if (!op.starts_with("Xla")) return {};
  if (IsOneOf(op, {"XlaReduce", "XlaVariadicReduce", "XlaVariadicReduceV2"})) return {"reducer"};
  if (op == "XlaReduceWindow") return {"computation"};
  if (op == "XlaScatter") return {"update_computation"};
  if (op == "XlaSelectAndScatter") return {"select", "scatter"};
  if (op == "XlaVariadicSort") return {"comparator"};
  return {};
}

// The attribute that holds the body of such a function, once calls are inlined.
inline std::string ComputationAttribute(std::string_view attribute) {
  return absl::StrCat("_body_of_", attribute);
}

}  // namespace tf2onnx
