#include "handlers/keras/families.h"
#include "handlers/keras/preprocessing/parts.h"

namespace tf2onnx {

void RegisterKerasPreprocessing(Registry& registry) {
  for (Family* part : {RegisterKerasAugmentations, RegisterKerasCategories, RegisterKerasContrasts,
                       RegisterKerasImageSizes, RegisterKerasLookups, RegisterKerasScalings,
                       RegisterKerasSpectrograms, RegisterKerasTextVectorization}) {
    part(registry);
  }
}

void ListRefusedPreprocessing(Refusals& refusals) {
  for (const char* layer : {"Hashing", "HashedCrossing"})
    refusals[layer] = "it needs TensorFlow's hash functions, which ONNX has no op for";
  refusals["FeatureSpace"] =
      "it can't be a layer of a model; build the model on its get_encoded_features()";
}

}  // namespace tf2onnx
