#pragma once

#include <string>

#include "handlers/keras/layer_call.h"

namespace tf2onnx {

// A layer's table. Its entries are one for the mask, some for unknown tokens, and then the weight
// "vocabulary". Only the mode "int" has the first.
class TokenTable {
 public:
  // `mask` is one token, or None.
  TokenTable(LayerCall& call, DType token_type, const Argument& mask, int64_t unknown_count);

  const std::string& mode() const { return mode_; }

  // The entry of each token, as int64. It is negative for a token that has none.
  Value* EntriesOf(Value* tokens) const;
  // The token of each entry; `unknown` for any that is out of range.
  Value* TokensOf(Value* entries, const Argument& unknown) const;
  // The result of any mode but "int".
  Value* Encoded(Value* entries, DType dtype) const;
  // The same for ragged rows of entries, none of them negative, in a mode that counts.
  Value* EncodedRows(Value* entries, Value* splits, DType dtype) const;

 private:
  Tensor OneToken(const Argument& token) const;
  // The length of a result's vectors.
  int64_t Depth() const;
  Value* Weighted(Value* vectors) const;
  int64_t first_unknown() const { return mask_ && mode_ == "int" ? 1 : 0; }
  int64_t first_token() const { return first_unknown() + unknown_count_; }

  LayerCall& call_;
  std::string mode_;
  Tensor tokens_;
  std::optional<Tensor> mask_;
  int64_t unknown_count_;
};

}  // namespace tf2onnx
