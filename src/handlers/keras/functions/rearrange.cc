// keras.ops.rearrange, with patterns such as "b (h w) c -> b c h w".

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "handlers/keras/functions/families.h"
#include "handlers/keras/functions/operands.h"

namespace tf2onnx::functions {
namespace {

// For each axis of a tensor, the names of its factors.
using AxisGroups = std::vector<std::vector<std::string>>;

AxisGroups ParseGroups(std::string_view side) {
  const std::string spaced = absl::StrReplaceAll(side, {{"(", " ( "}, {")", " ) "}});
  AxisGroups groups;
  bool is_open = false;
  for (const std::string_view word : absl::StrSplit(spaced, ' ', absl::SkipWhitespace())) {
    if (!is_open) groups.emplace_back();
    if (word == (is_open ? ")" : "(")) {
      is_open = !is_open;
    } else {
      groups.back().emplace_back(word);
    }
  }
  return groups;
}

struct Factors {
  std::vector<std::string> names;
  Values sizes;
};

// The arguments give the sizes of all the factors of an axis but one.
Factors FactorsOf(LayerCall& call, Value* x, const AxisGroups& groups) {
  Builder& b = call.builder();
  Factors factors;
  for (int64_t axis = 0; axis < x->rank(); ++axis) {
    Value* rest = b.Sizes(x, {axis});
    for (const std::string& name : groups[axis]) {
      const int64_t given = call.argument(-1, name).integer(1);
      if (given < 1) call.argument(-1, name).Reject("a size");
      rest = b.Div(rest, given);
    }
    for (const std::string& name : groups[axis]) {
      const Argument given = call.argument(-1, name);
      if (std::ssize(factors.names) == kMaxRank) FailInvalid("its pattern has too many names");
      factors.names.push_back(name);
      factors.sizes.push_back(given.is_none() ? rest : b.Vector({given.integer()}));
    }
  }
  return factors;
}

Value* Rearrange(LayerCall& call) {
  Builder& b = call.builder();
  Value* x = call.argument(0, "tensor").tensor();
  const Argument pattern = call.argument(1, "pattern");
  const std::vector<std::string> sides = absl::StrSplit(pattern.text(), "->");
  const AxisGroups groups = ParseGroups(sides[0]);
  if (sides.size() != 2 || std::ssize(groups) != x->rank())
    pattern.Reject("a pattern for its input");
  const Factors factors = FactorsOf(call, x, groups);
  Ints perm;
  Values shape;
  for (const std::vector<std::string>& group : ParseGroups(sides[1])) {
    Value* size = b.Vector({1});
    for (const std::string& name : group) {
      perm.push_back(std::ranges::find(factors.names, name) - factors.names.begin());
      if (perm.back() == std::ssize(factors.names)) pattern.Reject("a permutation of names");
      size = b.Mul(size, factors.sizes[perm.back()]);
    }
    shape.push_back(size);
  }
  if (perm.empty() || perm.size() != factors.names.size() || !IsPermutation(perm))
    pattern.Reject("a permutation of names");
  return b.Reshape(b.Transpose(b.Reshape(x, b.Concat(factors.sizes)), perm), b.Concat(shape));
}

}  // namespace

void RegisterRearrange(Registry& registry) { AddLayer(registry, "ops.Rearrange", Rearrange); }

}  // namespace tf2onnx::functions
