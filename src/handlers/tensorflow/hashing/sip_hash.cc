// SipHash-2-4. Its steps are of two rounds: one for each block of 8 bytes, and two at the end.
#include "handlers/tensorflow/hashing/hash_functions.h"

namespace tf2onnx {
namespace {

// The last block has the length as its top byte, and the step after it starts with the mark.
constexpr uint64_t kSipTopByte = uint64_t{1} << 56;
constexpr uint64_t kSipEndMark = 0xff;

Words SipStart(const HashKey& key) {
  return {key[0] ^ 0x736f6d6570736575, key[1] ^ 0x646f72616e646f6d, key[0] ^ 0x6c7967656e657261,
          key[1] ^ 0x7465646279746573};
}

// A round is two of these, the second with `a` and `c` swapped.
void SipHalfRound(Word& a, Word& b, Word& c, Word& d, int b_turn, int d_turn) {
  a = a + b;
  c = c + d;
  b = b.TurnedLeft(b_turn) ^ a;
  d = d.TurnedLeft(d_turn) ^ c;
  a = a.TurnedLeft(32);
}

Words SipStep(Words v, const Word& block, const Word& mark) {
  v[3] = v[3] ^ block;
  v[2] = v[2] ^ mark;
  for (int round = 0; round < 2; ++round) {
    SipHalfRound(v[0], v[1], v[2], v[3], 13, 16);
    SipHalfRound(v[2], v[1], v[0], v[3], 17, 21);
  }
  v[0] = v[0] ^ block;
  return v;
}

Word SipEnd(const Words& v) { return v[0] ^ v[1] ^ v[2] ^ v[3]; }

}  // namespace

uint64_t SipHash(std::string_view text, const HashKey& key) {
  const int64_t last = std::ssize(text) / 8;
  Words state = SipStart(key);
  for (int64_t step = 0; step < last + 3; ++step) {
    const Word block = Message(text).At(8 * step) + (step == last ? text.size() * kSipTopByte : 0);
    state = SipStep(std::move(state), block, step == last + 1 ? kSipEndMark : 0);
  }
  return SipEnd(state).known();
}

Word SipHash(const NodeContext& node, const ByteRuns& strings, const HashKey& key) {
  Value* last = node.builder().Div(strings.lengths, 8);
  const WordStep take_step = [&](NodeContext& inner, Value* step, const Words& state) {
    Builder& b = inner.builder();
    const Word length(inner, b.Mul(strings.lengths, b.Int64(b.Equal(step, last))));
    const Word bytes = Message(inner, strings.Window(b, b.Mul(step, 8), 8)).At(0);
    const Word mark = Word(inner, b.Equal(b.Sub(step, 1), last)) * kSipEndMark;
    return SipStep(state, bytes + length * kSipTopByte, mark);
  };
  return SipEnd(Stepped(node, node.builder().Add(last, 3), SipStart(key), take_step));
}

}  // namespace tf2onnx
