#include "loader/loader.h"

#include <algorithm>

#include "base/text.h"

namespace tf2onnx {

const Signature& SourceModel::SignatureNamed(const std::optional<std::string>& wanted) const {
  const std::string sought = wanted.value_or(kDefaultSignature);
  const auto found = std::ranges::find(signatures, sought, &Signature::name);
  if (found != signatures.end()) return *found;
  if (!wanted && signatures.size() == 1) return signatures[0];
  std::vector<std::string> names;
  for (const Signature& signature : signatures) {
    if (!signature.is_implicit) names.push_back(ShellQuoted(signature.name));
  }
  FailUsage(path, " has no signature '", sought, "'",
            names.empty() ? ", nor any other"
                          : "; choose one with --signature_def: " + ListOf(names, 50));
}

}  // namespace tf2onnx
