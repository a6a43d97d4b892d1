// SampleDistortedBoundingBox. TensorFlow tries crops in turn, and each attempt uses the next one to
// four random words. We compute an attempt starting at every word in parallel, and then follow the
// chain from word 0 to the first success.
#include "handlers/registry.h"
#include "handlers/tensorflow/random/philox.h"
#include "handlers/tensorflow/random/random.h"
#include "onnx_ops/control_flow.h"

namespace tf2onnx {
namespace {

// In whole pixels, as float32.
struct Rectangles {
  Value* top;
  Value* left;
  Value* height;
  Value* width;
};

struct Attempts {
  Rectangles crops;
  // Whether the crop has an allowed area and lies in the image.
  Value* fits;
  // The index of the word at which the next attempt starts.
  Value* next;
};

constexpr int64_t kMostWordsPerAttempt = 4;

int64_t AttemptCount(const NodeContext& node) {
  const int64_t count = node.attr<int64_t>("max_attempts");
  if (count <= 0 || count > std::numeric_limits<int32_t>::max()) {
    FailInvalid("its max_attempts can't be ", count);
  }
  return count;
}

Value* RandomWords(NodeContext& node, int64_t count) {
  Builder& b = node.builder();
  if (node.op().starts_with("Stateless")) {
    return Philox::FromSeed(node, node.input(3)).Stream(b.Vector({count}));
  }
  return b.Int64(b.Mul(UniformNoise(node, b.Vector({count}), DType::kFloat64), kWordRange));
}

struct Interval {
  double low;
  double high;
};

Interval PositiveInterval(const NodeContext& node, const char* name) {
  const auto& ends = node.attr<std::vector<float>>(name);
  if (ends.size() != 2 || !(ends[0] > 0 && ends[1] > 0)) {
    FailInvalid("its ", name, " must be two positive numbers");
  }
  return {ends[0], ends[1]};
}

class CropSampler {
 public:
  explicit CropSampler(NodeContext& node)
      : node_(node),
        b_(node.builder()),
        image_size_(b_.Cast(b_.Refine(node.input(0), Dims{3}), DType::kFloat32)),
        height_(Part(image_size_, 0)),
        width_(Part(image_size_, 1)),
        extent_(b_.Gather(image_size_, b_.Vector({0, 1, 0, 1}))) {}

  Values Sample() {
    const auto [crops, fits, next] = Attempt();
    Values columns = {crops.top, crops.left, b_.Add(crops.top, crops.height),
                      b_.Add(crops.left, crops.width)};
    for (Value*& column : columns) column = b_.Unsqueeze(column, {1});
    // The whole image is the last resort.
    Value* choices = b_.Concat({b_.Concat(columns, 1), WholeImage()});
    Value* corners = b_.Gather(choices, FirstSuccess(b_.And(fits, CoversAnObject(crops)), next));
    Value* begin = b_.Slice(corners, 0, 0, 2);
    const auto with_channels = [&](Value* pair, double channels) {
      return b_.Cast(b_.Int64(b_.Concat({pair, Floats({channels})})), node_.output_dtype());
    };
    return {with_channels(begin, 0), with_channels(b_.Sub(b_.Slice(corners, 0, 2, 4), begin), -1),
            b_.Unsqueeze(b_.Div(corners, extent_), {0, 1})};
  }

 private:
  Value* Part(Value* x, int64_t index, int64_t axis = 0) {
    return b_.Gather(x, b_.Scalar(DType::kInt64, index), axis);
  }
  Value* Floats(const std::vector<double>& values) {
    return b_.Constant(Tensor::FromDoubles(DType::kFloat32, {std::ssize(values)}, values));
  }
  Value* OneIf(Value* condition) { return b_.Cast(condition, DType::kFloat32); }
  Value* Floor(Value* x) { return b_.Op("Floor", {x}); }
  Value* Round(Value* x) { return b_.Op("Round", {x}); }
  Value* WholeImage() { return b_.Unsqueeze(b_.Mul(extent_, Floats({0, 0, 1, 1})), {0}); }

  // The index of the first successful attempt in the chain from word 0, or -1.
  Value* FirstSuccess(Value* succeeds, Value* next) {
    const LoopBody go_on = [&](Builder& in, Value* /*attempt*/, const Values& at) {
      return LoopStep{{in.Where(in.Gather(succeeds, at[0]), at[0], in.Gather(next, at[0]))}};
    };
    Value* last = RepeatSteps(b_, b_.Vector({AttemptCount(node_) - 1}),
                              {b_.Scalar(DType::kInt64, 0)}, go_on)[0];
    return b_.Where(b_.Gather(succeeds, last), last, -1);
  }

  Attempts Attempt() {
    const Interval aspects = PositiveInterval(node_, "aspect_ratio_range");
    const Interval areas = PositiveInterval(node_, "area_range");
    const int64_t start_count = kMostWordsPerAttempt * AttemptCount(node_);
    Value* words = RandomWords(node_, start_count + kMostWordsPerAttempt);
    Value* starts = b_.Iota(b_.Vector({start_count}));
    Value* noise = UnitFloats(b_, b_.Gather(words, starts), DType::kFloat32);
    Value* next = b_.Add(starts, 1);
    // Draws an integer below `limit`. The word is consumed only where `takes` is true.
    const auto draw = [&](Value* limit, Value* takes) {
      Value* number = b_.Binary("Mod", b_.Gather(words, next), b_.Int64(b_.Max(limit, 1)));
      next = b_.Add(next, b_.Int64(takes));
      return b_.Cast(number, DType::kFloat32);
    };

    Value* aspect = b_.Add(b_.Mul(noise, aspects.high - aspects.low), aspects.low);
    Value* least = b_.Mul(b_.Mul(width_, areas.low), height_);
    Value* most = b_.Mul(b_.Mul(width_, areas.high), height_);
    const auto height_for = [&](Value* area) {
      return Round(b_.Op("Sqrt", {b_.Div(area, aspect)}));
    };
    const auto width_for = [&](Value* height) { return Round(b_.Mul(height, aspect)); };
    const auto area_for = [&](Value* height) { return b_.Mul(height, width_for(height)); };

    Value* of_full_width = Floor(b_.Div(b_.Add(width_, 0.5), aspect));
    of_full_width = b_.Sub(of_full_width, OneIf(b_.Less(width_, width_for(of_full_width))));
    Value* tallest = b_.Min(b_.Min(height_for(most), of_full_width), height_);
    Value* shortest = b_.Min(height_for(least), tallest);
    Value* height =
        b_.Add(shortest, draw(b_.Add(b_.Sub(tallest, shortest), 1), b_.Less(shortest, tallest)));
    // Rounding may have taken the area just out of its range.
    height = b_.Add(height, OneIf(b_.Less(area_for(height), least)));
    height = b_.Sub(height, OneIf(b_.Less(most, area_for(height))));
    Value* width = width_for(height);
    Value* area = b_.Mul(height, width);

    Value* fails = b_.Or(b_.Less(area, b_.Max(least, 1)), b_.Less(most, area));
    fails = b_.Or(fails, b_.Or(b_.Less(height_, height), b_.Less(width_, width)));
    Value* fits = b_.Not(fails);
    const auto place_within = [&](Value* slack) {
      return draw(slack, b_.And(fits, b_.Less(0, slack)));
    };
    Value* top = place_within(b_.Sub(height_, height));
    Value* left = place_within(b_.Sub(width_, width));
    return {{top, left, height, width}, fits, next};
  }

  // The given boxes, as columns, and one extra row: the whole image if no box is given, or else an
  // empty box.
  Rectangles Objects() {
    Value* boxes = b_.Reshape(node_.input_of_rank(1, 3), Ints{-1, 4});
    Value* stand_in = b_.Mul(WholeImage(), OneIf(b_.Equal(b_.Sizes(boxes, {0}), 0)));
    Value* corners = b_.Concat({Floor(b_.Mul(boxes, extent_)), stand_in});
    const auto column = [&](int64_t i) { return b_.Slice(corners, 1, i, i + 1); };
    return {column(0), column(1), b_.Sub(column(2), column(0)), b_.Sub(column(3), column(1))};
  }

  Value* CoversAnObject(const Rectangles& crops) {
    const Rectangles objects = Objects();
    const auto overlap = [&](Value* Rectangles::* start, Value* Rectangles::* length) {
      Value* end =
          b_.Min(b_.Add(crops.*start, crops.*length), b_.Add(objects.*start, objects.*length));
      return b_.Max(b_.Sub(end, b_.Max(crops.*start, objects.*start)), 0);
    };
    Value* area = b_.Mul(objects.height, objects.width);
    Value* covered = b_.Div(b_.Mul(overlap(&Rectangles::top, &Rectangles::height),
                                   overlap(&Rectangles::left, &Rectangles::width)),
                            area);
    Value* wanted = node_.input_count() > 2
                        ? node_.input_of_rank(2, 0)
                        : b_.Scalar(DType::kFloat32, node_.attr<float>("min_object_covered"));
    Value* counts = b_.Not(b_.Or(b_.Less(area, 1), b_.Less(covered, wanted)));
    return b_.Less(0, b_.Reduce("ReduceSum", OneIf(counts), {0}, false));
  }

  NodeContext& node_;
  Builder& b_;
  Value* image_size_;
  Value* height_;
  Value* width_;
  // Height, width, height, width: what scales a box's corners.
  Value* extent_;
};

}  // namespace

void RegisterRandomCrops(Registry& registry) {
  const OpNames ops = {"SampleDistortedBoundingBox", "SampleDistortedBoundingBoxV2",
                       "StatelessSampleDistortedBoundingBox"};
  registry.Add(ops, [](NodeContext& node) { return CropSampler(node).Sample(); });
  registry.Limit({"SampleDistortedBoundingBox", "SampleDistortedBoundingBoxV2"},
                 kOnlyTheDistribution);
}

}  // namespace tf2onnx
