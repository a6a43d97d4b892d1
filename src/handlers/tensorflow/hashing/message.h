#pragma once

#include <string_view>

#include "absl/functional/function_ref.h"
#include "handlers/node_context.h"
#include "handlers/tensorflow/hashing/byte_columns.h"
#include "handlers/tensorflow/hashing/words.h"

namespace tf2onnx {

// What a hash function reads: one known string, or many in the graph. Those differ in length, so
// whatever depends on that is given as a function of it, and becomes a table.
class Message {
 public:
  explicit Message(std::string_view known);
  Message(const NodeContext& node, const ByteColumns& columns);

  int64_t shortest() const { return columns_.shortest; }
  int64_t longest() const { return columns_.longest; }

  struct Span {
    int64_t begin;
    int64_t size;
  };
  // Up to 8 bytes, the first as the lowest. Those outside the string read as 0.
  Word Read(absl::FunctionRef<Span(int64_t length)> span) const;
  // 8 bytes. A negative offset counts from the end.
  Word At(int64_t offset) const;

  Word ByLength(absl::FunctionRef<uint64_t(int64_t length)> number) const;
  // Computes only the choices that some length needs.
  Word IfLongerThan(int64_t limit, absl::FunctionRef<Word()> longer,
                    absl::FunctionRef<Word()> otherwise) const;

 private:
  std::string_view known_;
  // Null for a known string.
  const NodeContext* node_ = nullptr;
  // Its bytes end with a further row, of zeros.
  ByteColumns columns_;
};

}  // namespace tf2onnx
