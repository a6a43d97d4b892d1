// Layers that act only in training. At inference they at most change the type of their input.
#include "handlers/keras/preprocessing/parts.h"
#include "ir/match.h"

namespace tf2onnx {
namespace {

// The others cast only floats.
bool CastsIntegerImages(const LayerCall& call) {
  if (IsOneOf(call.op(), {"RandomBrightness", "RandomContrast"}))
    return !call.version().IsAtLeast(3, 6);
  return IsOneOf(call.op(), {"AugMix", "CutMix", "Mosaic", "RandAugment", "RandomElasticTransform",
                             "RandomErasing", "RandomFlip", "RandomGaussianBlur",
                             "RandomPerspective", "RandomRotation", "RandomSharpness",
                             "RandomShear", "RandomTranslation", "RandomZoom", "Solarization"});
}

Value* AugmentationLayer(LayerCall& call) {
  call.Ignore({"addition_factor",
               "all_ops",
               "alpha",
               "bins",
               "bounding_box_format",
               "brightness_factor",
               "chain_depth",
               "contrast_factor",
               "data_format",
               "factor",
               "fill_mode",
               "fill_value",
               "height_factor",
               "hue_factor",
               "interpolation",
               "kernel_size",
               "max_number",
               "mode",
               "num_chains",
               "num_ops",
               "offset",
               "saturation_factor",
               "scale",
               "sigma",
               "threshold_factor",
               "value_range",
               "width_factor",
               "x_factor",
               "y_factor"});
  return CastsIntegerImages(call) ? ImagesInComputeType(call) : call.Autocast(NumbersAsGiven(call));
}

}  // namespace

void RegisterKerasAugmentations(Registry& registry) {
  const OpNames layers = {"AugMix",
                          "CutMix",
                          "Equalization",
                          "MaxNumBoundingBoxes",
                          "MixUp",
                          "Mosaic",
                          "RandAugment",
                          "RandomBrightness",
                          "RandomColorDegeneration",
                          "RandomColorJitter",
                          "RandomContrast",
                          "RandomElasticTransform",
                          "RandomErasing",
                          "RandomFlip",
                          "RandomGaussianBlur",
                          "RandomGrayscale",
                          "RandomHeight",
                          "RandomHue",
                          "RandomInvert",
                          "RandomPerspective",
                          "RandomPosterization",
                          "RandomRotation",
                          "RandomSaturation",
                          "RandomSharpness",
                          "RandomShear",
                          "RandomTranslation",
                          "RandomWidth",
                          "RandomZoom",
                          "Solarization"};
  AddLayer(registry, layers, AugmentationLayer);
  registry.Limit("MaxNumBoundingBoxes", "only images, no dict with boxes");
}

}  // namespace tf2onnx
