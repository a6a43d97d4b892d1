// MurmurHash64A, and the hash of a cross, which is made of the same steps.
#include "handlers/tensorflow/hashing/hash_functions.h"

namespace tf2onnx {
namespace {

constexpr uint64_t kMurmurFactor = 0xc6a4a7935bd1e995;

Word MurmurStart(const Word& length) { return (length * kMurmurFactor) ^ 0xdecafcaffe; }

Word MurmurWord(const Word& word) { return (word * kMurmurFactor).Stirred() * kMurmurFactor; }

Word MurmurEnd(const Word& state) { return (state.Stirred() * kMurmurFactor).Stirred(); }

}  // namespace

// The bytes after the last whole word go in unmixed.
uint64_t MurmurHash(std::string_view text) {
  Word state = MurmurStart(text.size());
  for (int64_t offset = 0; offset < std::ssize(text); offset += 8) {
    const Word word = Message(text).At(offset);
    state = (state ^ (offset + 8 <= std::ssize(text) ? MurmurWord(word) : word)) * kMurmurFactor;
  }
  return MurmurEnd(state).known();
}

Word MurmurHash(const NodeContext& node, const ByteRuns& strings) {
  const WordStep take_step = [&](NodeContext& inner, Value* step, const Words& state) {
    Builder& b = inner.builder();
    Value* offset = b.Mul(step, 8);
    const Word word = Message(inner, strings.Window(b, offset, 8)).At(0);
    const Word is_whole(inner, b.Less(b.Add(offset, 7), strings.lengths));
    const Word mixed = word + (MurmurWord(word) - word) * is_whole;
    return Words{(state[0] ^ mixed) * kMurmurFactor};
  };
  Value* counts = node.builder().Div(node.builder().Add(strings.lengths, 7), 8);
  return MurmurEnd(Stepped(node, counts, {MurmurStart({node, strings.lengths})}, take_step)[0]);
}

Word CrossedWith(const Word& cross, const Word& feature) {
  const Word seeded = cross ^ kMurmurFactor;
  return MurmurEnd((seeded ^ MurmurWord(feature)) * kMurmurFactor);
}

}  // namespace tf2onnx
