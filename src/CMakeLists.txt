add_library(tf2onnx STATIC
  base/atomic_file.cc
  base/fault_guard.cc
  base/file_kind.cc
  base/file_system.cc
  base/folder_lock.cc
  base/input_watch.cc
  base/mapped_file.cc
  base/pipe.cc
  base/process.cc
  base/signal_shield.cc
  base/text.cc
  base/text_encoding.cc
  ir/attribute.cc
  ir/axes.cc
  ir/dim.cc
  ir/dtype.cc
  ir/graph.cc
  ir/match.cc
  ir/parser.cc
  ir/printer.cc
  ir/regions.cc
  ir/tensor.cc
  ir/traversal.cc
  ir/type.cc
  ir/verifier.cc
  onnx_ops/builder.cc
  onnx_ops/contradictions.cc
  onnx_ops/control_flow.cc
  onnx_ops/counting.cc
  onnx_ops/einsum_labels.cc
  onnx_ops/evaluate.cc
  onnx_ops/expand_lists.cc
  onnx_ops/infer.cc
  onnx_ops/libonnx.cc
  onnx_ops/lists.cc
  onnx_ops/op_traits.cc
  onnx_ops/recurrent.cc
  onnx_ops/rewrite.cc
  onnx_ops/shape_rules.cc
  onnx_ops/simplify.cc
  onnx_ops/slice_bounds.cc
  onnx_ops/source_names.cc
  onnx_ops/space_to_batch.cc
  onnx_ops/strided_copy.cc
  onnx_ops/symbolic_elements.cc
  onnx_ops/tensor_math.cc
  onnx_ops/tensor_movement.cc
  loader/attr_proto.cc
  loader/bundle.cc
  loader/captures.cc
  loader/checkpoint.cc
  loader/checkpoint_files.cc
  loader/concrete_function.cc
  loader/expansion_budget.cc
  loader/format.cc
  loader/function_outline.cc
  loader/graph_importer.cc
  loader/meta_graph.cc
  loader/model_file.cc
  loader/object_graph.cc
  loader/onnx_functions.cc
  loader/onnx_model.cc
  loader/onnx_reader.cc
  loader/onnx_tensors.cc
  loader/op_defs.cc
  loader/proto_file.cc
  loader/saved_model.cc
  loader/sorted_table.cc
  loader/source_model.cc
  loader/tensor_proto.cc
  loader/tensor_slices.cc
  loader/v1_checkpoint.cc
  loader/vocabulary.cc
  normalize/batch_statistics.cc
  normalize/constant_branches.cc
  normalize/dropout.cc
  normalize/expand_fused_ops.cc
  normalize/find_outputs.cc
  normalize/fixed_inputs.cc
  normalize/flatten_control_flow.cc
  normalize/flow_ops.cc
  normalize/freeze_tables.cc
  normalize/freeze_variables.cc
  normalize/graph_edits.cc
  normalize/inline_calls.cc
  normalize/inlining_costs.cc
  normalize/interface.cc
  normalize/known_scalars.cc
  normalize/loop_invariants.cc
  normalize/moving_averages.cc
  normalize/normalize.cc
  normalize/op_roles.cc
  normalize/raise_control_flow.cc
  normalize/resolved_ops.cc
  normalize/scopes.cc
  normalize/select_interface.cc
  normalize/step_order.cc
  normalize/suggest_cuts.cc
  normalize/tensor_index.cc
  normalize/tensor_spec.cc
  normalize/variable_accesses.cc
  normalize/variable_keys.cc
  normalize/variable_ops.cc
  handlers/activations.cc
  handlers/arithmetic.cc
  handlers/audio.cc
  handlers/bitcasts.cc
  handlers/bits.cc
  handlers/block_lowering.cc
  handlers/block_rearrangements.cc
  handlers/box_suppression.cc
  handlers/colors.cc
  handlers/complex_arithmetic.cc
  handlers/complex_matrices.cc
  handlers/complex_numbers.cc
  handlers/complex_parts.cc
  handlers/conditions.cc
  handlers/contractions.cc
  handlers/convolutions.cc
  handlers/crops.cc
  handlers/ctc_decoding.cc
  handlers/cudnn.cc
  handlers/cumulative.cc
  handlers/custom_ops.cc
  handlers/dft.cc
  handlers/diagonals.cc
  handlers/digits.cc
  handlers/dispatch.cc
  handlers/einsum.cc
  handlers/elementary.cc
  handlers/fake_quantization.cc
  handlers/families.cc
  handlers/filtered_resizes.cc
  handlers/fourier_transforms.cc
  handlers/gathers.cc
  handlers/gradients.cc
  handlers/histograms.cc
  handlers/image_sampling.cc
  handlers/index_maps.cc
  handlers/index_vectors.cc
  handlers/input_types.cc
  handlers/joins_and_splits.cc
  handlers/linear_algebra.cc
  handlers/lists.cc
  handlers/logic.cc
  handlers/lookups.cc
  handlers/losses.cc
  handlers/lowering.cc
  handlers/matrix_products.cc
  handlers/node_context.cc
  handlers/normalizations.cc
  handlers/pads.cc
  handlers/partitions.cc
  handlers/patches.cc
  handlers/pools.cc
  handlers/projective_transforms.cc
  handlers/quantization.cc
  handlers/ragged.cc
  handlers/ragged_variants.cc
  handlers/random.cc
  handlers/random_crops.cc
  handlers/rankings.cc
  handlers/recurrent_cells.cc
  handlers/reductions.cc
  handlers/registry.cc
  handlers/reorderings.cc
  handlers/resizes.cc
  handlers/run_time_axis.cc
  handlers/scattered_writes.cc
  handlers/scatters.cc
  handlers/searches.cc
  handlers/segments.cc
  handlers/sets.cc
  handlers/shapes.cc
  handlers/slices.cc
  handlers/sources.cc
  handlers/sparse.cc
  handlers/special_functions.cc
  handlers/string_splits.cc
  handlers/strings.cc
  handlers/unrolling.cc
  handlers/window.cc
  optimizer/algebra.cc
  optimizer/cheaper_ops.cc
  optimizer/collected_lists.cc
  optimizer/einsum_products.cc
  optimizer/fold_affine.cc
  optimizer/fold_pad.cc
  optimizer/fold_transpose.cc
  optimizer/fuse_activations.cc
  optimizer/fuse_gelu.cc
  optimizer/fuse_layer_norm.cc
  optimizer/fuse_recurrent.cc
  optimizer/gate_algebra.cc
  optimizer/global_pools.cc
  optimizer/join_directions.cc
  optimizer/layer_norm_spellings.cc
  optimizer/layout.cc
  optimizer/layout_rules.cc
  optimizer/loop_view.cc
  optimizer/merge_duplicates.cc
  optimizer/merge_weights.cc
  optimizer/min_cut.cc
  optimizer/optimizer.cc
  optimizer/per_channel.cc
  optimizer/rectifiers.cc
  optimizer/recurrent_cells.cc
  optimizer/reshaping.cc
  optimizer/reversals.cc
  optimizer/simplify_loops.cc
  optimizer/simplify_products.cc
  optimizer/simplify_shapes.cc
  optimizer/step_masks.cc
  optimizer/tied_weights.cc
  targets/arithmetic.cc
  targets/arrays.cc
  targets/control_flow.cc
  targets/functions.cc
  targets/kernel_fitting.cc
  targets/layers.cc
  targets/movement.cc
  targets/retarget.cc
  targets/target_ops.cc
  targets/windows.cc
  reverse/control_flow.cc
  reverse/convolutions.cc
  reverse/elementwise.cc
  reverse/indexing.cc
  reverse/normalizations.cc
  reverse/onnx_lowering.cc
  reverse/onnx_node.cc
  reverse/pools.cc
  reverse/products.cc
  reverse/quantization.cc
  reverse/recurrent.cc
  reverse/reductions.cc
  reverse/resizes.cc
  reverse/selections.cc
  reverse/shapes.cc
  reverse/slices.cc
  reverse/sources.cc
  emitter/certain_failures.cc
  emitter/data_file.cc
  emitter/decompose.cc
  emitter/export_names.cc
  emitter/graphdef_writer.cc
  emitter/half_plan.cc
  emitter/half_precision.cc
  emitter/halved_tensor.cc
  emitter/halved_weights.cc
  emitter/kernels.cc
  emitter/legalize.cc
  emitter/magnitudes.cc
  emitter/missing_types.cc
  emitter/model_bytes.cc
  emitter/naming.cc
  emitter/outline.cc
  emitter/random_from_dropout.cc
  emitter/random_seeds.cc
  emitter/region_limits.cc
  emitter/repeated_value.cc
  emitter/respell.cc
  emitter/saved_model_folder.cc
  emitter/skeleton.cc
  emitter/tensorflow_writer.cc
  emitter/tf_attributes.cc
  emitter/tf_names.cc
  emitter/tflite_options.cc
  emitter/tflite_writer.cc
  emitter/weight_stream.cc
  emitter/widen.cc
  emitter/writer.cc
  emitter/zero_sizes.cc
  emitter/zip_archive.cc
  api/boundary.cc
  api/convert.cc
  api/diagnosis.cc
  api/export.cc
  api/file_uses.cc
  api/freeze.cc
  api/handler_call.cc
  api/handler_context.cc
  api/handler_ops.cc
  api/input_domain.cc
  api/inspect.cc
  api/inspect_onnx.cc
  api/invocation.cc
  api/ir_dump.cc
  api/json.cc
  api/onnx_source.cc
  api/open_model.cc
  api/ops.cc
  api/pairing.cc
  api/partial_model.cc
  api/patch.cc
  api/patch_values.cc
  api/python_side.cc
  api/reference.cc
  api/report.cc
  api/translation.cc
  api/value_origins.cc
  api/verify.cc
  api/verify_export.cc
  api/verify_plan.cc)
add_library(tf2onnx::tf2onnx ALIAS tf2onnx)
target_include_directories(tf2onnx
  PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
  PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}" "${CMAKE_CURRENT_BINARY_DIR}")
target_compile_features(tf2onnx INTERFACE cxx_std_20)
target_compile_definitions(tf2onnx PRIVATE TF2ONNX_VERSION="${PROJECT_VERSION}")
target_link_libraries(tf2onnx
  PUBLIC absl::status absl::statusor
  PRIVATE tf2onnx_proto ONNX::onnx ONNX::onnx_proto absl::cleanup absl::cord absl::flat_hash_map
          absl::flat_hash_set absl::node_hash_map absl::strings absl::str_format Crc32c::crc32c flatbuffers::flatbuffers
          nlohmann_json::nlohmann_json Snappy::snappy miniz::miniz Threads::Threads)

# Parsing these takes nearly half of each file's time.
target_precompile_headers(tf2onnx PRIVATE
  <algorithm> <cmath> <functional> <map> <memory> <optional> <ranges> <span> <string> <variant>
  <vector> <absl/container/flat_hash_map.h> <absl/container/flat_hash_set.h>
  <absl/status/statusor.h> <absl/strings/str_cat.h> <absl/strings/str_format.h>
  <absl/strings/str_join.h> <absl/strings/str_split.h>)

# The loops that every weight goes through.
set_source_files_properties(
  emitter/halved_tensor.cc emitter/magnitudes.cc onnx_ops/strided_copy.cc onnx_ops/tensor_math.cc
  PROPERTIES COMPILE_OPTIONS "$<$<CONFIG:Release>:-O3>" SKIP_PRECOMPILE_HEADERS ON)

# Each table becomes a string literal that a source file includes.
foreach(table loader/op_defs.txt emitter/kernels.txt api/lowest_opsets.txt)
  cmake_path(GET table FILENAME name)
  file(READ "${table}" content)
  file(CONFIGURE OUTPUT "${name}.inc" CONTENT "R\"table(@content@)table\"\n" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${table}")
endforeach()

# So does the Python side of `verify`, which then needs nothing installed beside the binary.
set(python_folder "${PROJECT_SOURCE_DIR}/python")
file(GLOB_RECURSE python_sources RELATIVE "${python_folder}"
  "${python_folder}/*.py" "${python_folder}/*.html")
set(entries "")
foreach(name IN LISTS python_sources)
  file(READ "${python_folder}/${name}" content)
  string(APPEND entries "{\"${name}\", R\"source(${content})source\"},\n")
  # The folder tells of new files. With CONFIGURE_DEPENDS, no build would ever be up to date.
  cmake_path(GET name PARENT_PATH folder)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
    "${python_folder}/${name}" "${python_folder}/${folder}")
endforeach()
file(CONFIGURE OUTPUT python_sources.inc CONTENT "@entries@" @ONLY)

add_executable(tf2onnx-cpp
  cli/command_line.cc
  cli/completion.cc
  cli/console.cc
  cli/flags.cc
  cli/main.cc
  cli/progress_bar.cc
  cli/summaries.cc
  cli/verdicts.cc)
target_include_directories(tf2onnx-cpp PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(tf2onnx-cpp
  PRIVATE tf2onnx CLI11::CLI11 spdlog::spdlog absl::log_globals absl::str_format)
set_property(SOURCE cli/command_line.cc PROPERTY COMPILE_DEFINITIONS
  "TF2ONNX_LIBRARIES=\"ONNX ${ONNX_VERSION}, Protocol Buffers ${Protobuf_VERSION}, Abseil ${absl_VERSION}\"")
if(TF2ONNX_USE_MIMALLOC)
  target_sources(tf2onnx-cpp PRIVATE cli/allocator.cc)
  target_link_libraries(tf2onnx-cpp PRIVATE mimalloc)
endif()
