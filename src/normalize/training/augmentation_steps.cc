#include "normalize/training/augmentation_steps.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <string>

#include "absl/strings/match.h"
#include "ir/match.h"
#include "tf_ops/flow_ops.h"
#include "tf_ops/known_scalars.h"
#include "tf_ops/op_roles.h"

namespace tf2onnx {
namespace {

// A sequence of ops to match. Each op's name is followed by a space.
struct Run {
  std::string ops;
  bool is_optional = false;
  // Whether any other ops may follow.
  bool is_open = false;
};

Run Maybe(std::string ops) { return {.ops = std::move(ops), .is_optional = true}; }
Run AndMore(std::string ops) { return {.ops = std::move(ops), .is_open = true}; }

struct Layer {
  std::string_view name;
  std::vector<Run> runs;
  // The layer must also contain an op whose name has this text.
  std::string_view also_has = "Random";
};

std::vector<Layer> MakeLayers() {
  const std::string clip = "Minimum Maximum ";
  const std::string blend = "Sub Mul AddV2 " + clip;
  const std::string gray = "Reshape MatMul Reshape ExpandDims ";
  const std::string warp = "ImageProjectiveTransformV3 ";
  const std::string brightness = "AddV2 " + clip;
  const std::string contrast = "Mean Mean " + blend;
  const std::string saturation =
      "RGBToHSV StridedSlice StridedSlice Mul " + clip + "StridedSlice Pack HSVToRGB ";
  const std::string hue =
      "RGBToHSV StridedSlice AddV2 Greater Sub SelectV2 Less AddV2 SelectV2 StridedSlice "
      "StridedSlice Pack HSVToRGB " +
      clip;
  const std::string posterize = "Cast RightShift LeftShift ";
  const std::string solarize = brightness + "Less Sub SelectV2 ";
  const std::string equalize =
      "Cumsum Reshape Greater Reshape ArgMax Less AddV2 SelectV2 GatherV2 ";
  // Some layers rescale the image to their own range of values, and back.
  const auto in_own_range = [](const std::string& ops) {
    return "Sub RealDiv Mul AddV2 " + ops + "Sub RealDiv Mul AddV2 ";
  };
  const auto once_or_twice = [](const std::string& ops) {
    return std::vector{Run{ops}, Maybe(ops)};
  };
  return {
      {"AugMix", {AndMore("Mul "), {"Mul AddV2 Mul AddV2 " + clip}}, "RandomGamma"},
      {"CutMix", {{"GatherV2 SelectV2 "}}, "RandomGamma"},
      {"Equalization",
       {AndMore("StridedSlice "), AndMore(equalize), {"SelectV2 Mul AddV2 Pack "}},
       "Cumsum"},
      {"MixUp", {{"Mul GatherV2 Mul AddV2 "}}, "RandomGamma"},
      {"Mosaic",
       {{"GatherV2 StridedSlice StridedSlice ConcatV2 StridedSlice StridedSlice ConcatV2 "
         "ConcatV2 BroadcastTo Reshape GatherV2 Reshape BroadcastTo Reshape GatherV2 Reshape "}}},
      {"RandAugment",
       {AndMore(warp + "SelectV2 " + warp + "SelectV2 "), AndMore(equalize), {"Pack SelectV2 "}}},
      {"RandomBrightness", {{brightness}}, "RandomUniform"},
      {"RandomColorDegeneration", {{gray + blend}}},
      {"RandomColorJitter",
       {Maybe(brightness), Maybe(contrast), Maybe(saturation), Maybe(hue),
        Maybe(in_own_range(hue))},
       "RandomUniform"},
      {"RandomContrast", {{"AdjustContrastv2 " + clip}}},
      {"RandomElasticTransform",
       {AndMore("StridedSlice GatherNd "), {"Pack Pack SelectV2 " + clip}},
       "RandomNormal"},
      {"RandomErasing", {{"SelectV2 SelectV2 "}}, "Sqrt"},
      {"RandomFlip", once_or_twice("ReverseV2 SelectV2 ")},
      {"RandomFlip", once_or_twice("ReverseV2 Mul Mul AddV2 ")},
      {"RandomFlip", once_or_twice("ReverseV2 Merge ")},
      {"RandomGaussianBlur", {{"DepthwiseConv2dNative SelectV2 " + clip}}},
      {"RandomGrayscale", {{gray + "SelectV2 "}}},
      {"RandomHeight or RandomWidth", {{"Resize "}}},
      {"RandomInvert", {{"Sub SelectV2 "}}},
      {"RandomPerspective", {{warp + "SelectV2 "}}},
      {"RandomPosterization", {{posterize}}},
      {"RandomPosterization", {{in_own_range(posterize)}}},
      {"RandomRotation, RandomShear, RandomTranslation or RandomZoom", {{warp}}},
      {"RandomSharpness", {{"DepthwiseConv2dNative " + blend}}},
      {"Solarization", {{solarize}}},
      {"Solarization", {{in_own_range(solarize)}}},
  };
}

bool Matches(const std::vector<Run>& runs, std::string_view ops) {
  std::set<size_t> starts = {0};
  for (const Run& run : runs) {
    std::set<size_t> ends = run.is_optional ? starts : std::set<size_t>();
    for (const size_t start : starts) {
      if (ops.substr(start).starts_with(run.ops)) ends.insert(start + run.ops.size());
    }
    if (run.is_open && !ends.empty()) {
      for (size_t i = *ends.begin(); i < ops.size(); ++i) {
        if (ops[i] == ' ') ends.insert(i + 1);
      }
    }
    starts = std::move(ends);
  }
  return starts.contains(ops.size());
}

// Lists the steps' ops, except those that vary with the layer's precision, layout and batching.
// Returns "" if the steps change the layout and don't change it back.
std::string OpsOf(std::vector<Node*> steps) {
  std::erase_if(steps, [](const Node* step) {
    return IsOneOf(step->op, {"Identity", "EnsureShape"}) || IsGate(*step) ||
           (step->op == "Cast" && IsFloat(step->output()->dtype()));
  });
  if (steps.size() > 2 && steps.front()->op == "ExpandDims" && steps.back()->op == "Squeeze")
    steps = {steps.begin() + 1, steps.end() - 1};
  std::string ops;
  bool is_transposed = false;
  for (size_t i = 0; i < steps.size(); ++i) {
    const std::string& op = steps[i]->op;
    // tf.tensordot starts with a Transpose that nothing undoes.
    const bool starts_product = i + 2 < steps.size() && steps[i + 2]->op == "MatMul";
    if (op == "Transpose") {
      if (!starts_product) is_transposed = !is_transposed;
    } else {
      ops += op.starts_with("Resize") || op == "ScaleAndTranslate" ? "Resize " : op + " ";
    }
  }
  return is_transposed ? "" : ops;
}

// Matches x + (normal * deviation + 0). Any other term would be part of the model itself.
bool IsGaussianNoise(const std::vector<Node*>& steps) {
  const Node& sum = **std::ranges::find(steps, "AddV2", &Node::op);
  return std::ranges::any_of(sum.inputs(), [](const Value* term) {
    const Node* shifted = MadeBy(term, "AddV2");
    if (shifted != nullptr && KnownScalar(shifted->input(1), {}) == 0) term = shifted->input(0);
    const Node* scaled = MadeBy(term, "Mul");
    const Node& source = *(scaled != nullptr ? scaled->input(0) : term)->producer();
    return IsRandomSource(source) && absl::StrContains(source.op, "Normal");
  });
}

// AlphaDropout sets the dropped elements to SELU's lowest value.
bool IsAlphaDropout(const std::vector<Node*>& nodes) {
  constexpr double kLowestSelu = -1.7580993;
  const auto is_lowest_selu = [](const Node* node) {
    const std::optional<double> number = ConstantScalar(node->output());
    return number && std::abs(*number - kLowestSelu) < 5e-3;
  };
  return std::ranges::any_of(nodes, is_lowest_selu) &&
         std::ranges::count(nodes, "GreaterEqual", &Node::op) == 1;
}

}  // namespace

std::optional<std::string_view> TrainingOnlyLayer(const std::vector<Node*>& steps,
                                                  const std::vector<Node*>& nodes) {
  const auto is_weight = [](const Node* node) {
    return node->op == "ReadVariableOp" && !IsInteger(node->output()->dtype());
  };
  const std::string ops = OpsOf(steps);
  if (ops.empty() || std::ranges::any_of(nodes, is_weight)) return std::nullopt;
  if (ops == "AddV2 " && IsGaussianNoise(steps)) return "GaussianNoise";
  if (ops == "Mul AddV2 Mul AddV2 " && IsAlphaDropout(nodes)) return "AlphaDropout";

  const bool is_random =
      std::ranges::any_of(nodes, [](const Node* node) { return DrawsAtRandom(*node); });
  static const std::vector<Layer> layers = MakeLayers();
  for (const Layer& layer : layers) {
    const auto is_wanted = [&](const Node* node) {
      return absl::StrContains(node->op, layer.also_has);
    };
    if ((is_random || layer.name == "Equalization") && std::ranges::any_of(nodes, is_wanted) &&
        Matches(layer.runs, ops)) {
      return layer.name;
    }
  }
  return std::nullopt;
}

}  // namespace tf2onnx
