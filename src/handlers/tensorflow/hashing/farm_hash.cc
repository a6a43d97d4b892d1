// FarmHash's Fingerprint64.
#include <algorithm>
#include <utility>

#include "handlers/tensorflow/hashing/hash_functions.h"
#include "onnx_ops/control_flow.h"
#include "onnx_ops/formulas/index_vectors.h"

namespace tf2onnx {
namespace {

constexpr uint64_t kFarm0 = 0xc3a5c85c97cb3127;
constexpr uint64_t kFarm1 = 0xb492b66fbe98f273;
constexpr uint64_t kFarm2 = 0x9ae16a3b2f90404f;

uint64_t FarmFactor(int64_t length) { return kFarm2 + 2 * length; }

Word FarmPair(const Word& first, const Word& second, const Word& factor) {
  return ((second ^ ((first ^ second) * factor).Stirred()) * factor).Stirred() * factor;
}

// The two words that four words of a string of 17 to 64 bytes become.
std::pair<Word, Word> FarmHalves(const Word& a, const Word& b, const Word& c, const Word& d,
                                 const Word& added_to_b) {
  const Word sum = (a + b).TurnedRight(43) + d;
  return {sum + c.TurnedRight(30), (b + added_to_b).TurnedRight(18) + a + c};
}

// FarmHash has a formula each for up to 3, 7, 16 and 32 bytes. All end by mixing two words, which
// is the costly part. So the words are chosen by the length, and mixed once.
Word FarmUpTo32(const Message& text) {
  const auto part = [](int64_t length) { return length >= 8 ? 8 : length >= 4 ? 4 : 0; };
  const Word head =
      text.Read([&](int64_t length) { return Message::Span{0, std::max(part(length), 2)}; });
  const Word tail = text.Read([&](int64_t length) {
    const int64_t size = std::max(part(length), 1);
    return Message::Span{length - size, size};
  });
  const Word factor = text.ByLength(FarmFactor);

  // Up to 7 bytes, each word is a multiple of the head or the tail, plus a number.
  const auto short_first = [&] {
    const Word scaled = head * text.ByLength([](int64_t length) {
      return length >= 4 ? 8 : (length == 1 ? 257 : 1) * kFarm2;
    });
    return scaled + text.ByLength([](int64_t length) { return length >= 4 ? length : 0; });
  };
  const auto short_second = [&] {
    const Word scaled =
        tail * text.ByLength([](int64_t length) { return length >= 4 ? 1 : 4 * kFarm0; });
    return scaled + text.ByLength([](int64_t length) { return length >= 4 ? 0 : length * kFarm0; });
  };
  const Word start = head + kFarm2;
  Word first =
      text.IfLongerThan(7, [&] { return tail.TurnedRight(37) * factor + start; }, short_first);
  Word second =
      text.IfLongerThan(7, [&] { return (start.TurnedRight(25) + tail) * factor; }, short_second);
  if (text.longest() > 16) {
    const Word a = head * kFarm1;
    const Word b = text.At(8);
    const Word c = tail * factor;
    const std::pair<Word, Word> halves = FarmHalves(a, b, c, text.At(-16) * kFarm2, kFarm2);
    first = text.IfLongerThan(16, [&] { return halves.first; }, [&] { return first; });
    second = text.IfLongerThan(16, [&] { return halves.second; }, [&] { return second; });
  }

  const Word differences = first ^ second;
  const Word mixed = (differences * text.ByLength([](int64_t length) {
                       return length >= 4 ? FarmFactor(length) : 1;
                     })).Stirred();
  const Word hash = text.IfLongerThan(
      3, [&] { return ((second ^ mixed) * factor).Stirred() * factor; },
      [&] { return mixed * kFarm2; });
  return text.IfLongerThan(0, [&] { return hash; }, [] { return Word(kFarm2); });
}

Word FarmFrom33To64(const Message& text) {
  const Word factor = text.ByLength(FarmFactor);
  const Word a = text.At(0) * kFarm2;
  const Word b = text.At(8);
  const Word c = text.At(-8) * factor;
  const auto [first, second] = FarmHalves(a, b, c, text.At(-16) * kFarm2, kFarm2);
  const Word mixed = FarmPair(first, second, factor);
  const Word e = text.At(16) * factor;
  const Word f = text.At(24);
  const Word g = (first + text.At(-32)) * factor;
  const auto [third, fourth] = FarmHalves(e, f, g, (mixed + text.At(-24)) * factor, a);
  return FarmPair(third, fourth, factor);
}

// A longer string is read in blocks. The last ends with the string, so it may overlap the one
// before. These are the places of the words that are kept from block to block.
enum FarmState : uint8_t { kFarmX, kFarmY, kFarmZ, kFarmV0, kFarmV1, kFarmW0, kFarmW1 };

Words FarmStart(const Message& first_block) {
  constexpr uint64_t kSeed = 81;
  const Word y = kSeed * kFarm1 + 113;
  return {first_block.At(0) + kSeed * kFarm2, y, (y * kFarm2 + 113).Stirred() * kFarm2, 0, 0, 0, 0};
}

std::pair<Word, Word> FarmHalfBlock(const Word* four, const Word& first, const Word& second) {
  const Word start = first + four[0];
  const Word sum = start + four[1] + four[2];
  const Word turned = (second + start + four[3]).TurnedRight(21) + start;
  return {sum + four[3], turned + sum.TurnedRight(44)};
}

Words FarmStep(const Words& state, const Message& block, const Word& factor = kFarm1,
               uint64_t weight = 1) {
  Words words;
  for (int64_t offset = 0; offset < kFarmBlock; offset += 8) words.push_back(block.At(offset));
  const Word x = (state[kFarmZ] + state[kFarmW0]).TurnedRight(33) * factor;
  Word y = (state[kFarmY] + state[kFarmV1] + words[6]).TurnedRight(42) * factor + words[5];
  y = y + state[kFarmV0] * weight;
  Word z = (state[kFarmX] + state[kFarmY] + state[kFarmV0] + words[1]).TurnedRight(37) * factor;
  z = z ^ (state[kFarmW1] * weight);
  const auto [v0, v1] = FarmHalfBlock(words.data(), state[kFarmV1] * factor, z + state[kFarmW0]);
  const auto [w0, w1] = FarmHalfBlock(words.data() + 4, x + state[kFarmW1], y + words[2]);
  return {x, y, z, v0, v1, w0, w1};
}

// `rest` is the length less 1, modulo the size of a block.
Word FarmEnd(Words state, const Message& last_block, const Word& rest) {
  const Word factor = state[kFarmZ].LowByte() * 2 + kFarm1;
  state[kFarmW0] = state[kFarmW0] + rest;
  state[kFarmV0] = state[kFarmV0] + state[kFarmW0];
  state[kFarmW0] = state[kFarmW0] + state[kFarmV0];
  state = FarmStep(state, last_block, factor, 9);
  const Word stirred = state[kFarmY].Stirred() * kFarm0 + state[kFarmZ];
  const Word first = FarmPair(state[kFarmV0], state[kFarmW0], factor) + stirred;
  return FarmPair(first, FarmPair(state[kFarmV1], state[kFarmW1], factor) + state[kFarmX], factor);
}

Word FarmOfLongStrings(const NodeContext& node, const ByteRuns& strings) {
  Builder& b = node.builder();
  const auto block_at = [&](const NodeContext& in, Value* offsets) {
    return Message(in, strings.Window(in.builder(), offsets, kFarmBlock));
  };
  Value* last_places = b.Sub(strings.lengths, 1);
  const Words start = FarmStart(block_at(node, b.Vector({0})));
  const Words state =
      Stepped(node, b.Div(last_places, kFarmBlock), start,
              [&](NodeContext& inner, Value* step, const Words& now) {
                return FarmStep(now, block_at(inner, inner.builder().Mul(step, kFarmBlock)));
              });
  const Word rest(node, b.Binary("Mod", last_places, kFarmBlock));
  return FarmEnd(state, block_at(node, b.Sub(strings.lengths, kFarmBlock)), rest);
}

}  // namespace

Word FarmHash(const Message& text) {
  return text.IfLongerThan(
      32, [&] { return FarmFrom33To64(text); }, [&] { return FarmUpTo32(text); });
}

uint64_t FarmHash(std::string_view text) {
  const int64_t length = std::ssize(text);
  if (length <= kFarmBlock) return FarmHash(Message(text)).known();
  Words state = FarmStart(Message(text));
  for (int64_t offset = 0; offset + kFarmBlock < length; offset += kFarmBlock)
    state = FarmStep(state, Message(text.substr(offset)));
  return FarmEnd(state, Message(text.substr(length - kFarmBlock)), (length - 1) % kFarmBlock)
      .known();
}

// Long strings are rare, so they are hashed again, apart from the others.
Word FarmHash(const NodeContext& node, const ByteRuns& strings) {
  Builder& b = node.builder();
  ByteColumns ends = strings.Window(b, b.Sub(strings.lengths, kFarmBlock), kFarmBlock);
  ends.lengths = b.Min(strings.lengths, kFarmBlock);
  ends.shortest = 0;
  Value* hashes = FarmHash(Message(node, ends)).AsVector();
  Value* long_ones = TruePositions(b, b.Less(kFarmBlock, strings.lengths));
  const Branch with_long_ones = [&](Builder& inner) {
    Value* starts = inner.Gather(strings.starts, long_ones);
    const ByteRuns picked = {strings.bytes, starts, inner.Gather(strings.lengths, long_ones)};
    Value* corrected = FarmOfLongStrings(node.With({}, inner), picked).AsVector();
    return Values{inner.Op("ScatterElements", {hashes, long_ones, corrected})};
  };
  Value* all = BuildIf(b, b.Less(0, b.Op("Size", {long_ones})), with_long_ones,
                       [&](Builder& /*inner*/) { return Values{hashes}; })[0];
  return {node, b.Refine(all, strings.lengths->type.shape)};
}

}  // namespace tf2onnx
