#include "onnx_ops/formulas/sort_keys.h"

#include <algorithm>

#include "base/limits.h"
#include "ir/axes.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/op_traits.h"

namespace tf2onnx {
namespace {

constexpr std::string_view kNoOrder = "it is no strict order by a list of keys";

// The values of a comparator that are compared with each other, by the element that they are of.
struct ComparedKey {
  Values of_first;
  Values of_second;
};

// Finds the functions of one element that a comparator compares with the same of the other.
class KeyFinder {
 public:
  explicit KeyFinder(const Computation& comparator) {
    const Values inputs = comparator.graph().inputs();
    for (const Value* input : inputs) {
      const bool is_second = input->index() % 2 == 1;
      facts_[input] = {is_second ? kSecond : kFirst, inputs[input->index() - is_second]};
    }
    for (const Node& node : comparator.graph().nodes()) {
      int sides = 0;
      for (const Value* input : node.inputs()) sides |= FactsOf(input).sides;
      const Facts facts = {sides, FormulaOf(node)};
      facts_[node.output()] = facts;
      const auto is_one_sided = [&](const Value* input) {
        return FactsOf(input).sides == kFirst || FactsOf(input).sides == kSecond;
      };
      if (is_one_sided(node.output())) one_sided.push_back(node.output());
      if (sides != (kFirst | kSecond) || std::ranges::none_of(node.inputs(), is_one_sided))
        continue;
      if (!AddComparison(node)) comparator.Refuse(kNoOrder);
    }
  }

  std::vector<ComparedKey> keys;
  // All that is computed from one element alone.
  Values one_sided;

 private:
  static constexpr int kFirst = 1;
  static constexpr int kSecond = 2;

  struct Facts {
    int sides = 0;
    // The first value that is computed in the same way, from either element.
    const Value* formula = nullptr;
  };

  Facts FactsOf(const Value* value) const { return value != nullptr ? facts_.at(value) : Facts(); }

  const Value* FormulaOf(const Node& node) {
    const auto formula = [&](const Value* value) { return FactsOf(value).formula; };
    for (const Node* other : distinct_) {
      if (other->op == node.op && other->attributes.KnownEqual(node.attributes) &&
          std::ranges::equal(other->inputs(), node.inputs(), {}, formula, formula)) {
        return other->output();
      }
    }
    return distinct_.emplace_back(&node)->output();
  }

  bool AddComparison(const Node& node) {
    if (!IsPredicate(node.op) || node.inputs().size() != 2) return false;
    Value* first = node.input(0);
    Value* second = node.input(1);
    if (FactsOf(first).sides == kSecond) std::swap(first, second);
    const Value* formula = FactsOf(first).formula;
    if (FactsOf(first).sides != kFirst || FactsOf(second).sides != kSecond ||
        FactsOf(second).formula != formula) {
      return false;
    }
    auto key = std::ranges::find(
        keys, formula, [&](const ComparedKey& each) { return FactsOf(each.of_first[0]).formula; });
    if (key == keys.end()) key = keys.emplace(key);
    key->of_first.push_back(first);
    key->of_second.push_back(second);
    return true;
  }

  absl::flat_hash_map<const Value*, Facts> facts_;
  std::vector<const Node*> distinct_;
};

// What a comparator says for every way in which its keys can compare.
struct Verdicts {
  // For each key and case: -1, 0 or 1, as the first element's key is less, equal or greater.
  std::vector<Ints> signs;
  Ints comes_first;
};

Verdicts VerdictsOf(const Computation& comparator, const KeyFinder& finder) {
  const std::vector<ComparedKey>& keys = finder.keys;
  if (std::ssize(keys) > kMostSortKeys)
    comparator.Refuse(absl::StrCat("it has more than ", kMostSortKeys, " keys"));
  int64_t cases = 1;
  for (size_t i = 0; i < keys.size(); ++i) cases *= 3;
  Graph scratch;
  Builder b(scratch);
  Verdicts verdicts;
  Computation::Bindings bindings;
  int64_t period = 1;
  for (const ComparedKey& key : keys) {
    Ints& signs = verdicts.signs.emplace_back(cases);
    for (int64_t i = 0; i < cases; ++i) signs[i] = i / period % 3 - 1;
    period *= 3;
    for (const Value* value : key.of_first) bindings[value] = b.Vector(signs);
    for (const Value* value : key.of_second) bindings[value] = b.Vector({0});
  }
  // The keys have lost their types, so what is computed from one element alone must not be built.
  for (const Value* value : finder.one_sided) bindings.try_emplace(value, b.Vector({0}));
  comparator.Extend(b, bindings);
  const auto result = bindings.find(comparator.graph().outputs()[0]);
  const Tensor* known = result != bindings.end() ? result->second->constant() : nullptr;
  if (keys.empty() || known == nullptr || known->size() != cases) comparator.Refuse(kNoOrder);
  verdicts.comes_first = known->ToInts();
  return verdicts;
}

}  // namespace

std::vector<SortKey> KeysOfComparator(Builder& b, const Computation& comparator,
                                      const Values& operands) {
  const KeyFinder finder(comparator);
  const std::vector<ComparedKey>& keys = finder.keys;
  const Verdicts verdicts = VerdictsOf(comparator, finder);
  Computation::Bindings bindings;
  for (const Value* input : comparator.graph().inputs()) {
    if (input->index() % 2 == 0) bindings[input] = operands.at(input->index() / 2);
  }
  comparator.Extend(b, bindings);

  // The next key is one that decides all those of the remaining cases in which it differs.
  std::vector<SortKey> order;
  Ints tied = Iota(0, std::ssize(verdicts.comes_first));
  for (size_t round = 0; round < keys.size(); ++round) {
    for (size_t key = 0; key < keys.size(); ++key) {
      const Ints& signs = verdicts.signs[key];
      const auto differs = [&](int64_t i) { return signs[i] != 0; };
      for (const int64_t leading : {-1, 1}) {
        const auto agrees = [&](int64_t i) {
          return !differs(i) || (verdicts.comes_first[i] != 0) == (signs[i] == leading);
        };
        if (std::ranges::all_of(tied, agrees) && std::erase_if(tied, differs) > 0)
          order.push_back({bindings.at(keys[key].of_first[0]), leading == 1});
      }
    }
  }
  if (Contains(Pick(verdicts.comes_first, tied), 1)) comparator.Refuse(kNoOrder);
  return order;
}

std::vector<SortKey> KeysOfTotalOrder(Builder& b, Value* x) {
  if (!IsFloat(x->dtype())) return {{x}};
  x = InWorkingPrecision(b, x);
  Value* is_nan = b.Op("IsNaN", {x});
  Value* tie = b.Sub(b.Cast(is_nan, DType::kFloat32), b.Cast(HasSignBit(b, x), DType::kFloat32));
  return {{b.Where(is_nan, kInfinity, x)}, {tie}};
}

}  // namespace tf2onnx
