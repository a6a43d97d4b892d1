#include "keras_ops/built_ins.h"

#include "ir/match.h"

namespace tf2onnx {

// clang-format off
bool IsBuiltInLayer(std::string_view layer_class, const KerasVersion& version) {
  const bool is_in_all = IsOneOf(layer_class, {
      "Activation", "ActivityRegularization", "Add", "AdditiveAttention", "AlphaDropout",
      "Attention", "Average", "AveragePooling1D", "AveragePooling2D", "AveragePooling3D",
      "BatchNormalization", "Bidirectional", "CategoryEncoding", "CenterCrop", "Concatenate",
      "Conv1D", "Conv1DTranspose", "Conv2D", "Conv2DTranspose", "Conv3D", "Conv3DTranspose",
      "ConvLSTM1D", "ConvLSTM2D", "ConvLSTM3D", "Cropping1D", "Cropping2D", "Cropping3D", "Dense",
      "DepthwiseConv1D", "DepthwiseConv2D", "Discretization", "Dot", "Dropout", "ELU",
      "EinsumDense", "Embedding", "FeatureSpace", "Flatten", "GRU", "GRUCell", "GaussianDropout",
      "GaussianNoise", "GlobalAveragePooling1D", "GlobalAveragePooling2D", "GlobalAveragePooling3D",
      "GlobalMaxPooling1D", "GlobalMaxPooling2D", "GlobalMaxPooling3D", "GroupNormalization",
      "HashedCrossing", "Hashing", "Identity", "InputLayer", "IntegerLookup", "LSTM", "LSTMCell",
      "Lambda", "LayerNormalization", "LeakyReLU", "Masking", "MaxPooling1D", "MaxPooling2D",
      "MaxPooling3D", "Maximum", "Minimum", "MultiHeadAttention", "Multiply", "Normalization",
      "PReLU", "Permute", "RNN", "RandomBrightness", "RandomContrast", "RandomCrop", "RandomFlip",
      "RandomHeight", "RandomRotation", "RandomTranslation", "RandomWidth", "RandomZoom", "ReLU",
      "RepeatVector", "Rescaling", "Reshape", "Resizing", "SeparableConv1D", "SeparableConv2D",
      "SimpleRNN", "SimpleRNNCell", "Softmax", "SpatialDropout1D", "SpatialDropout2D",
      "SpatialDropout3D", "SpectralNormalization", "StackedRNNCells", "StringLookup", "Subtract",
      "TextVectorization", "ThresholdedReLU", "TimeDistributed", "UnitNormalization",
      "UpSampling1D", "UpSampling2D", "UpSampling3D", "ZeroPadding1D", "ZeroPadding2D",
      "ZeroPadding3D"});
  // The others are those of keras.applications.
  if (is_in_all || IsOneOf(layer_class, {"CustomScaleLayer", "LayerScale", "StochasticDepth"}))
    return true;
  if (version.IsAtLeast(3)) return IsOneOf(layer_class, {
      "AdaptiveAveragePooling1D", "AdaptiveAveragePooling2D", "AdaptiveAveragePooling3D",
      "AdaptiveMaxPooling1D", "AdaptiveMaxPooling2D", "AdaptiveMaxPooling3D", "AugMix",
      "AutoContrast", "ContrastLimitedAdaptiveHistogramEqualization", "CutMix", "Equalization",
      "FlaxLayer", "GroupedQueryAttention", "JaxLayer", "MaxNumBoundingBoxes", "MelSpectrogram",
      "MixUp", "Mosaic", "Pipeline", "RMSNormalization", "RandAugment", "RandomColorDegeneration",
      "RandomColorJitter", "RandomElasticTransform", "RandomErasing", "RandomGaussianBlur",
      "RandomGrayscale", "RandomHue", "RandomInvert", "RandomPerspective", "RandomPosterization",
      "RandomSaturation", "RandomSharpness", "RandomShear", "ReversibleEmbedding",
      "STFTSpectrogram", "Solarization", "TFSMLayer", "TernaryDense", "TorchModuleWrapper"});
  if (version.IsAtLeast(2) && layer_class != "Merge") return IsOneOf(layer_class, {
      "AddLoss", "AddMetric", "ClassMethod", "DenseFeatures", "InstanceMethod", "InstanceProperty",
      "LocallyConnected1D", "LocallyConnected2D", "SlicingOpLambda", "TFOpLambda",
      "TensorFlowOpLayer"});
  return IsOneOf(layer_class, {
      "Deconvolution2D", "Highway", "MaxoutDense", "Merge", "ParametricSoftplus", "SReLU",
      "LocallyConnected1D", "LocallyConnected2D"});
}

bool IsBuiltInActivation(std::string_view name, const KerasVersion& version) {
  // Before that, a file that names it had the user's own, which may be the inexact one.
  if (name == "gelu") return version.IsAtLeast(2, 4);
  // Keras 2 also takes the functions of tf.nn, and TensorFlow.js has "gelu_new".
  const bool is_in_all = IsOneOf(name, {
      "elu", "exponential", "gelu_new", "hard_sigmoid", "leaky_relu", "linear", "log_softmax",
      "log_softmax_v2", "mish", "relu", "relu6", "selu", "sigmoid", "silu", "softmax", "softmax_v2",
      "softplus", "softsign", "swish", "tanh"});
  return is_in_all || (version.IsAtLeast(3) && IsOneOf(name, {
      "celu", "glu", "hard_shrink", "hard_silu", "hard_swish", "hard_tanh", "log_sigmoid",
      "soft_shrink", "sparse_plus", "sparse_sigmoid", "sparsemax", "squareplus", "tanh_shrink"}));
}
// clang-format on

bool IsRecurrentLayer(std::string_view layer_class) {
  return IsOneOf(layer_class,
                 {"ConvLSTM1D", "ConvLSTM2D", "ConvLSTM3D", "GRU", "LSTM", "RNN", "SimpleRNN"});
}

bool MattersOnlyInTraining(std::string_view name) {
  return name.ends_with("_initializer") || name.ends_with("_regularizer") ||
         name.ends_with("_constraint") ||
         IsOneOf(name, {"dropout", "name", "recurrent_dropout", "rng_type", "seed", "trainable",
                        "training"});
}

}  // namespace tf2onnx
