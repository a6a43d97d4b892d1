#include "handlers/tensorflow/hashing/message.h"

#include <algorithm>

namespace tf2onnx {

Message::Message(std::string_view known)
    : known_(known), columns_{.shortest = std::ssize(known), .longest = std::ssize(known)} {}

Message::Message(const NodeContext& node, const ByteColumns& columns)
    : node_(&node), columns_(columns) {
  Builder& b = node.builder();
  columns_.bytes = b.Concat({columns.bytes, b.Mul(b.Slice(columns.bytes, 0, 0, 1), 0)});
}

Word Message::Read(absl::FunctionRef<Span(int64_t length)> span) const {
  if (node_ == nullptr) {
    const auto [begin, size] = span(longest());
    uint64_t word = 0;
    for (int64_t i = std::max<int64_t>(begin, 0); i < std::min(begin + size, longest()); ++i)
      word |= uint64_t{static_cast<uint8_t>(known_[i])} << (8 * (i - begin));
    return word;
  }
  int64_t count = 1;
  for (int64_t length = shortest(); length <= longest(); ++length)
    count = std::max(count, std::min(span(length).size, length - span(length).begin));
  Builder& b = node_->builder();
  Value* bytes = RowsByLength(b, columns_.bytes, columns_, count, [&](int64_t i, int64_t length) {
    const auto [begin, size] = span(length);
    const bool is_inside = i < size && begin + i >= 0 && begin + i < length;
    return is_inside ? longest() - length + begin + i : longest();
  });
  return {*node_, b.Op("MatMul", {UnsignedRow(b, ByteWeights(count)), bytes})};
}

Word Message::At(int64_t offset) const {
  return Read([&](int64_t length) { return Span{offset < 0 ? length + offset : offset, 8}; });
}

Word Message::ByLength(absl::FunctionRef<uint64_t(int64_t length)> number) const {
  if (shortest() == longest()) return number(longest());
  std::vector<uint64_t> table(longest() + 1);
  for (int64_t length = 0; length <= longest(); ++length)
    table[length] = number(std::max(length, shortest()));
  if (std::ranges::count(table, table[0]) == std::ssize(table)) return table[0];
  Builder& b = node_->builder();
  return {*node_, b.Gather(UnsignedRow(b, table), columns_.lengths, 1)};
}

// It chooses by arithmetic, as ONNX Runtime has no Where for uint64.
Word Message::IfLongerThan(int64_t limit, absl::FunctionRef<Word()> longer,
                           absl::FunctionRef<Word()> otherwise) const {
  if (shortest() > limit) return longer();
  const Word usual = otherwise();
  if (longest() <= limit) return usual;
  const Word change = longer() - usual;
  return usual + change * ByLength([&](int64_t length) { return length > limit; });
}

}  // namespace tf2onnx
