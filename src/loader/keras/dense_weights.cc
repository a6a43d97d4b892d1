#include "loader/keras/dense_weights.h"

#include "base/error.h"
#include "keras_ops/dtype_policy.h"

namespace tf2onnx {
namespace {

using DenseRoles = std::vector<std::string>;

DenseRoles KernelRoles(const std::string& mode, bool is_grouped) {
  if (mode.empty()) return {"kernel", "bias"};
  if (mode == "int4" && is_grouped)
    return {"kernel", "bias", "kernel_scale", "kernel_zero", "g_idx"};
  if (mode == "int8" || mode == "int4" || mode == "ternary")
    return {"kernel", "bias", "kernel_scale"};
  if (mode == "gptq") return {"bias", "kernel", "kernel_scale", "kernel_zero", "g_idx"};
  if (mode == "awq")
    return {"bias", "kernel", "kernel_scale", "kernel_zero", "awq_scales", "g_idx"};
  FailUnsupported("the quantization '", mode, "' is not supported; quantize to int8 or int4");
}

DenseRoles TableRoles(const std::string& mode, bool is_grouped, bool is_tied) {
  if (!mode.empty() && mode != "int8" && mode != "int4")
    FailUnsupported("the quantization '", mode, "' is not supported; quantize to int8 or int4");
  DenseRoles roles = {"embeddings"};
  if (!mode.empty()) roles.emplace_back("embeddings_scale");
  if (mode == "int4" && is_grouped) roles.insert(roles.end(), {"embeddings_zero", "g_idx"});
  if (is_tied) return roles;
  for (const std::string& role : DenseRoles(roles)) {
    if (role != "g_idx") roles.push_back("reverse_" + role);
  }
  return roles;
}

}  // namespace

std::vector<std::string> DenseWeightRoles(std::string_view layer_class, const KerasJson& config,
                                          const KerasVersion& version, int64_t stored) {
  std::string mode = ParseDTypePolicy(MemberOrNull(config, "dtype")).quantization;
  // A .keras file has LoRA's factors merged into the kernel, and a fixed order for each mode. In a
  // legacy file, the order depends on what was frozen, and on when the layer was quantized.
  const KerasJson& lora_rank = MemberOrNull(config, "lora_rank");
  if (stored < 0 && (!mode.empty() || (!lora_rank.is_null() && lora_rank != 0))) {
    FailUnsupported("a legacy file does not say which weight is which in a layer ",
                    mode.empty() ? "with LoRA" : "that is quantized", "; save the model as .keras");
  }
  const bool has_bias = layer_class == "EinsumDense" ? !MemberOrNull(config, "bias_axes").is_null()
                                                     : MemberOrNull(config, "use_bias") != false;
  // quantize() does not record the mode of the layers inside an attention layer, which have no
  // equation here. Those of int4 include those of int8, and the handler tells the two apart.
  const bool is_inner = layer_class == "EinsumDense" && !config.contains("equation");
  if (constexpr int64_t kFloat8Scales = 6;
      is_inner && mode.empty() && stored > 1 + int64_t{has_bias})
    mode = stored > kFloat8Scales ? "float8" : "int4";
  const auto roles = [&](bool is_grouped) {
    if (layer_class.ends_with("Embedding"))
      return TableRoles(mode, is_grouped, MemberOrNull(config, "tie_weights") != false);
    DenseRoles all = KernelRoles(mode, is_grouped);
    if (!mode.empty() && !version.IsAtLeast(3, 2)) all = {"bias", "kernel", "kernel_scale"};
    if (!has_bias) std::erase(all, "bias");
    return all;
  };
  if ((mode == "gptq" || mode == "awq") && stored == std::ssize(roles(false)) - 1) {
    FailUnsupported("the file lacks the zero points of ", mode,
                    ", which Keras 3.14 and 3.15 don't save; quantize again with a newer Keras");
  }
  return roles(stored > std::ssize(roles(false)));
}

}  // namespace tf2onnx
