#include "handlers/keras/families.h"
#include "handlers/keras/preprocessing/parts.h"

namespace tf2onnx {

void RegisterKerasPreprocessing(Registry& registry) {
  for (Family* part :
       {RegisterKerasAugmentations, RegisterKerasCategories, RegisterKerasContrasts,
        RegisterKerasHashing, RegisterKerasImageSizes, RegisterKerasLookups, RegisterKerasScalings,
        RegisterKerasSpectrograms, RegisterKerasTextVectorization}) {
    part(registry);
  }
}

}  // namespace tf2onnx
