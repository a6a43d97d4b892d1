#include "tf_ops/xla_dimensions.h"

#include "base/error.h"
#include "xla_data.pb.h"

namespace tf2onnx {
namespace {

using AxisList = google::protobuf::RepeatedField<int64_t>;

template <typename Message>
Message ParsedNumbers(const std::string& bytes) {
  Message message;
  if (!message.ParseFromString(bytes)) FailInvalid("its dimension numbers are damaged");
  return message;
}

Ints ListedAxes(const AxisList& axes, Ints first = {}) {
  if (axes.size() > kMaxRank) FailInvalid("its dimension numbers list ", axes.size(), " axes");
  first.insert(first.end(), axes.begin(), axes.end());
  return first;
}

template <typename Message>
ConvDimensions ParsedConvNumbers(const std::string& bytes) {
  const auto numbers = ParsedNumbers<Message>(bytes);
  return {
      .input = ListedAxes(numbers.input_spatial_dimensions(),
                          {numbers.input_batch_dimension(), numbers.input_feature_dimension()}),
      .kernel = ListedAxes(
          numbers.kernel_spatial_dimensions(),
          {numbers.kernel_output_feature_dimension(), numbers.kernel_input_feature_dimension()}),
      .output = ListedAxes(numbers.output_spatial_dimensions(),
                           {numbers.output_batch_dimension(), numbers.output_feature_dimension()})};
}

}  // namespace

DotDimensions ParseDotDimensions(const std::string& bytes) {
  const auto numbers = ParsedNumbers<xla::DotDimensionNumbers>(bytes);
  return {.left_contracted = ListedAxes(numbers.lhs_contracting_dimensions()),
          .right_contracted = ListedAxes(numbers.rhs_contracting_dimensions()),
          .left_batch = ListedAxes(numbers.lhs_batch_dimensions()),
          .right_batch = ListedAxes(numbers.rhs_batch_dimensions())};
}

ConvDimensions ParseConvDimensions(const std::string& bytes) {
  return ParsedConvNumbers<xla::ConvolutionDimensionNumbers>(bytes);
}

ConvDimensions ParseUniformConvDimensions(const std::string& bytes) {
  return ParsedConvNumbers<xla::UniformConvolutionDimensionNumbers>(bytes);
}

IndexingDimensions ParseIndexingDimensions(const std::string& bytes) {
  const auto numbers = ParsedNumbers<xla::GatherDimensionNumbers>(bytes);
  return {.window_axes = ListedAxes(numbers.offset_dims()),
          .collapsed = ListedAxes(numbers.collapsed_slice_dims()),
          .indexed = ListedAxes(numbers.start_index_map()),
          .operand_batch = ListedAxes(numbers.operand_batching_dims()),
          .indices_batch = ListedAxes(numbers.start_indices_batching_dims()),
          .vector_axis = numbers.index_vector_dim()};
}

}  // namespace tf2onnx
