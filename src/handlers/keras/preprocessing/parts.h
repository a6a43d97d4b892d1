#pragma once

#include "handlers/keras/layer_call.h"
#include "handlers/registry.h"

namespace tf2onnx {

// Each is defined in the file of its name.
Family RegisterKerasAugmentations, RegisterKerasCategories, RegisterKerasContrasts,
    RegisterKerasHashing, RegisterKerasImageSizes, RegisterKerasLookups, RegisterKerasScalings,
    RegisterKerasSpectrograms, RegisterKerasTextVectorization;

// The first argument before Autocast(), which many of these layers skip. It must hold numbers.
Value* NumbersAsGiven(LayerCall& call);

// The input of an image layer that casts every type to its own. Before 2.8 these only autocast.
Value* ImagesInComputeType(LayerCall& call);

// A setting that is a size, from 1 to `most`.
int64_t SizeSetting(const Argument& setting, int64_t most);

// Runs `step` on a batch of channels-last images, whatever the layer's `data_format` is, and also
// if `x` is a single image.
Value* AsChannelsLastBatch(LayerCall& call, Value* x, const std::function<Value*(Value*)>& step);

}  // namespace tf2onnx
