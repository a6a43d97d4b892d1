// Cutting images into patches, and joining them again.

#include "absl/strings/ascii.h"
#include "base/limits.h"
#include "handlers/keras/functions/families.h"
#include "handlers/keras/functions/images.h"
#include "handlers/keras/functions/operands.h"
#include "onnx_ops/einsum_labels.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/windows.h"

namespace tf2onnx::functions {
namespace {

WindowGeometry CheckedGrid(WindowGeometry grid) {
  for (const Ints& sizes : {grid.kernel, grid.strides, grid.dilations}) {
    if (std::ranges::min(sizes) < 1 || std::ranges::max(sizes) > kLongestIndexList)
      FailInvalid("its sizes, strides and dilations must be positive");
  }
  return grid;
}

// The pads are those of one side.
WindowGeometry GridAsInPyTorch(LayerCall& call) {
  return CheckedGrid({.kernel = call.setting("kernel_size").integers(2, 1),
                      .strides = call.setting("stride").integers(2, 1),
                      .dilations = call.setting("dilation").integers(2, 1),
                      .pads = call.setting("padding").integers(2, 0)});
}

WindowGeometry GridAsInKeras(LayerCall& call) {
  const Argument size = call.setting("size");
  const int64_t axes = call.op().ends_with("3D") || size.items().size() == 3 ? 3 : 2;
  const Argument strides = call.setting("strides");
  return CheckedGrid({.kernel = size.integers(axes, 1),
                      .strides = (strides.is_none() ? size : strides).integers(axes, 1),
                      .dilations = call.setting("dilation_rate").integers(axes, 1)});
}

// Of channels-last images or volumes.
Value* PatchesOf(const LayerCall& call, Value* x, const WindowGeometry& grid,
                 const std::string& padding) {
  const auto for_all_axes = [](const Ints& sizes) { return Chained<int64_t>({{1}, sizes, {1}}); };
  Attributes attributes = {{"ksizes", for_all_axes(grid.kernel)},
                           {"strides", for_all_axes(grid.strides)},
                           {"padding", padding}};
  if (grid.size() == 3) {
    if (grid.IsDilated()) FailUnsupported("dilated patches of volumes are not supported");
    return call.Tf("ExtractVolumePatches", {x}, attributes);
  }
  attributes.Set("rates", for_all_axes(grid.dilations));
  return call.Tf("ExtractImagePatches", {x}, attributes);
}

// Adds up the patches of [planes, elements of a patch, places...] where they overlap.
Value* PatchesInPlace(Builder& b, Value* patches, const WindowGeometry& grid) {
  const int64_t taps = ElementCount(grid.kernel);
  if (taps > kMostUnrolledSteps)
    FailUnsupported("its patches have more than ", kMostUnrolledSteps, " pixels");
  std::vector<double> identity(taps * taps);
  for (int64_t i = 0; i < taps; ++i) identity[i * taps + i] = 1;
  Value* kernel = b.Constant(
      Tensor::FromDoubles(patches->dtype(), Chained<int64_t>({{taps, 1}, grid.kernel}), identity));
  return b.Op(
      "ConvTranspose", {patches, kernel},
      {{"dilations", grid.dilations}, {"kernel_shape", grid.kernel}, {"strides", grid.strides}});
}

Value* Unfold(LayerCall& call) {
  Builder& b = call.builder();
  Value* x = FirstOperand(call);
  if (x->rank() != 4) FailInvalid("its input must have rank 4");
  const WindowGeometry grid = GridAsInPyTorch(call);
  Value* padded = PaddedFrom(b, x, 2, b.Vector(grid.pads), b.Vector(grid.pads));
  Value* patches = PatchesOf(call, b.Transpose(padded, ToChannelsLast(4)), grid, "VALID");
  Value* batch = b.Sizes(x, {0});
  Value* places = SizeBetween(b, patches, 1, 3);
  Value* split = b.Reshape(
      patches, b.Concat({batch, places, b.Vector({ElementCount(grid.kernel)}), b.Sizes(x, {1})}));
  return b.Reshape(b.Transpose(split, {0, 3, 2, 1}),
                   b.Concat({batch, b.Sizes(patches, {3}), places}));
}

Value* FoldPatches(LayerCall& call) {
  Builder& b = call.builder();
  Value* x = FirstOperand(call);
  if (x->rank() != 3 || !IsFloat(x->dtype())) FailUnsupported("it takes floats of rank 3");
  const WindowGeometry grid = GridAsInPyTorch(call);
  const Ints size = call.setting("output_size").integers(2, 1);
  const int64_t taps = ElementCount(grid.kernel);
  Ints shape = {-1, taps};
  Ints spare;
  for (const int axis : {0, 1}) {
    const int64_t room = size[axis] + 2 * grid.pads[axis] - grid.extent(axis);
    if (room < 0) FailInvalid("its patches are larger than its output");
    shape.push_back(room / grid.strides[axis] + 1);
    spare.push_back(room % grid.strides[axis]);
  }
  Value* planes = PaddedFrom(b, PatchesInPlace(b, b.Reshape(x, shape), grid), 2, b.Vector({0, 0}),
                             b.Vector(spare));
  planes = b.Slice(planes, b.Vector(grid.pads), b.Add(b.Vector(grid.pads), b.Vector(size)), {2, 3});
  return b.Reshape(
      planes, b.Concat({b.Sizes(x, {0}), b.Vector({FixedSize(x, 1) / taps, size[0], size[1]})}));
}

Value* ExtractPatches(LayerCall& call) {
  const WindowGeometry grid = GridAsInKeras(call);
  const std::string padding =
      absl::AsciiStrToUpper(call.setting("padding").one_of({"valid", "same"}));
  return OnImageBatch(
      call, [&](Value* x) { return PatchesOf(call, x, grid, padding); }, grid.size());
}

Value* Reconstructed(LayerCall& call, Value* x, const WindowGeometry& grid) {
  Builder& b = call.builder();
  const int64_t axes = grid.size();
  const int64_t taps = ElementCount(grid.kernel);
  Value* batch = b.Sizes(x, {0});
  Value* places = b.Sizes(x, Iota(1, axes + 1));
  Value* channels = b.Div(b.Sizes(x, {axes + 1}), taps);
  Value* split = b.Reshape(IsFloat(x->dtype()) ? x : b.Cast(x, DType::kFloat32),
                           b.Concat({batch, places, b.Vector({taps}), channels}));
  Value* by_plane =
      b.Transpose(split, Chained<int64_t>({{0, axes + 2, axes + 1}, Iota(1, axes + 1)}));
  Value* planes =
      PatchesInPlace(b, b.Reshape(by_plane, b.Concat({b.Vector({-1, taps}), places})), grid);
  if (call.setting("reduction").one_of({"mean", "sum"}) == "mean" && grid.strides != grid.kernel) {
    Value* ones = b.Expand(b.Scalar(planes->dtype(), 1), b.Concat({b.Vector({1, taps}), places}));
    planes = b.Div(planes, b.Max(PatchesInPlace(b, ones, grid), 1));
    if (!IsFloat(x->dtype())) planes = call.Tf("Round", {planes});
  }
  Value* size = b.Sizes(planes, grid.SpatialAxes());
  const bool is_same = call.setting("padding").one_of({"valid", "same"}) == "same";
  if (const Argument wanted = call.setting("output_size"); !wanted.is_none()) {
    Value* kept = b.Vector(wanted.integers(axes, 1));
    Value* start = is_same ? b.Div(b.Max(b.Sub(size, kept), 0), 2) : b.Vector(Ints(axes, 0));
    planes = b.Slice(planes, start, b.Add(start, kept), grid.SpatialAxes());
    size = kept;
  }
  return b.Cast(
      b.Transpose(b.Reshape(planes, b.Concat({batch, channels, size})), ToChannelsLast(axes + 2)),
      x->dtype());
}

}  // namespace

void RegisterPatches(Registry& registry) {
  AddLayer(registry, {"ops.ExtractPatches", "ops.ExtractPatches3D"}, ExtractPatches);
  registry.Limit({"ops.ExtractPatches", "ops.ExtractPatches3D"}, "no dilation in volumes");
  AddLayer(registry, "ops.Fold", FoldPatches);
  AddLayer(registry, "ops.ReconstructPatches", [](LayerCall& call) {
    const WindowGeometry grid = GridAsInKeras(call);
    return OnImageBatch(call, [&](Value* x) { return Reconstructed(call, x, grid); }, grid.size());
  });
  registry.Limit({"ops.Fold", "ops.ReconstructPatches"}, "patches of at most 1024 pixels");
  AddLayer(registry, "ops.Unfold", Unfold);
}

}  // namespace tf2onnx::functions
