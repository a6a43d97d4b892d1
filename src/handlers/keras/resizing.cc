#include "handlers/keras/resizing.h"

namespace tf2onnx {

Value* ResizeImages(const LayerCall& call, Value* images, Value* size, const std::string& method,
                    bool antialias) {
  Builder& b = call.builder();
  const auto as_floats = [&](Value* x) { return b.Cast(x, DType::kFloat32); };
  size = b.Cast(size, DType::kInt32);
  const Attributes centers = {{"half_pixel_centers", true}};
  if (method == "nearest") return call.Tf("ResizeNearestNeighbor", {images, size}, centers);
  images = as_floats(images);
  if (method == "area") return call.Tf("ResizeArea", {images, size});
  if (method == "bilinear" && !antialias) return call.Tf("ResizeBilinear", {images, size}, centers);
  if (method == "bicubic" && !antialias) return call.Tf("ResizeBicubic", {images, size}, centers);
  std::string kernel = method;
  if (method == "bilinear") kernel = "triangle";
  if (method == "bicubic") kernel = "keyscubic";
  Value* scale = b.Div(as_floats(size), as_floats(b.Sizes(images, {1, 2})));
  return call.Tf("ScaleAndTranslate", {images, size, scale, as_floats(b.Vector({0, 0}))},
                 {{"kernel_type", kernel}, {"antialias", antialias}});
}

}  // namespace tf2onnx
