// Operators, elementwise functions and products.

#include "handlers/keras/activations.h"
#include "handlers/keras/functions/products.h"
#include "handlers/keras/functions/reductions.h"
#include "handlers/keras/functions/shaping.h"
#include "handlers/keras/functions/unary.h"
#include "handlers/keras/tensorflow_calls/arguments.h"

namespace tf2onnx::functions {
namespace {

using CallTwins = std::initializer_list<std::pair<const char*, const char*>>;

// clang-format off
constexpr CallTwins kUnaryCalls = {
    {"tf.bitwise.invert", "Invert"}, {"tf.linalg.cholesky", "Cholesky"}, {"tf.linalg.det", "MatrixDeterminant"},
    {"tf.math.abs", "Abs"}, {"tf.math.acos", "Acos"}, {"tf.math.acosh", "Acosh"},
    {"tf.math.asin", "Asin"}, {"tf.math.asinh", "Asinh"}, {"tf.math.atan", "Atan"},
    {"tf.math.atanh", "Atanh"}, {"tf.math.ceil", "Ceil"}, {"tf.math.cos", "Cos"},
    {"tf.math.bessel_i0", "BesselI0"}, {"tf.math.bessel_i0e", "BesselI0e"},
    {"tf.math.bessel_i1", "BesselI1"}, {"tf.math.bessel_i1e", "BesselI1e"},
    {"tf.math.cosh", "Cosh"}, {"tf.math.digamma", "Digamma"}, {"tf.math.erf", "Erf"},
    {"tf.math.erfc", "Erfc"}, {"tf.math.erfinv", "Erfinv"}, {"tf.math.exp", "Exp"},
    {"tf.math.expm1", "Expm1"}, {"tf.math.floor", "Floor"}, {"tf.math.lgamma", "Lgamma"},
    {"tf.math.log", "Log"}, {"tf.math.log1p", "Log1p"}, {"tf.math.logical_not", "LogicalNot"},
    {"tf.math.ndtri", "Ndtri"}, {"tf.math.negative", "Neg"}, {"tf.math.reciprocal", "Reciprocal"},
    {"tf.math.rint", "Rint"}, {"tf.math.round", "Round"}, {"tf.math.rsqrt", "Rsqrt"},
    {"tf.math.sigmoid", "Sigmoid"}, {"tf.math.sign", "Sign"}, {"tf.math.sin", "Sin"},
    {"tf.math.sinh", "Sinh"}, {"tf.math.softplus", "Softplus"}, {"tf.math.sqrt", "Sqrt"},
    {"tf.math.square", "Square"}, {"tf.math.tan", "Tan"}, {"tf.math.tanh", "Tanh"},
    {"tf.nn.elu", "Elu"}, {"tf.nn.l2_loss", "L2Loss"}, {"tf.nn.relu", "Relu"},
    {"tf.nn.relu6", "Relu6"}, {"tf.nn.selu", "Selu"}, {"tf.nn.softsign", "Softsign"}};

constexpr CallTwins kBinaryCalls = {
    {"tf.__operators__.add", "AddV2"}, {"tf.bitwise.bitwise_and", "BitwiseAnd"},
    {"tf.bitwise.bitwise_or", "BitwiseOr"}, {"tf.bitwise.bitwise_xor", "BitwiseXor"},
    {"tf.bitwise.left_shift", "LeftShift"}, {"tf.bitwise.right_shift", "RightShift"},
    {"tf.compat.v1.floor_div", "FloorDiv"}, {"tf.compat.v1.math.scalar_mul", "Mul"},
    {"tf.math.add", "AddV2"}, {"tf.math.atan2", "Atan2"},
    {"tf.math.divide_no_nan", "DivNoNan"}, {"tf.math.floordiv", "FloorDiv"},
    {"tf.math.floormod", "FloorMod"}, {"tf.math.logical_and", "LogicalAnd"},
    {"tf.math.logical_or", "LogicalOr"}, {"tf.math.maximum", "Maximum"},
    {"tf.math.minimum", "Minimum"}, {"tf.math.multiply", "Mul"},
    {"tf.math.multiply_no_nan", "MulNoNan"}, {"tf.math.pow", "Pow"}, {"tf.math.scalar_mul", "Mul"},
    {"tf.math.squared_difference", "SquaredDifference"}, {"tf.math.subtract", "Sub"},
    {"tf.math.xdivy", "Xdivy"}, {"tf.math.xlog1py", "Xlog1py"}, {"tf.math.xlogy", "Xlogy"},
    {"tf.realdiv", "RealDiv"}, {"tf.truncatediv", "TruncateDiv"}, {"tf.truncatemod", "TruncateMod"}};

constexpr CallTwins kComparisonCalls = {
    {"tf.math.equal", "Equal"},
    {"tf.math.greater", "Greater"}, {"tf.math.greater_equal", "GreaterEqual"}, {"tf.math.less", "Less"},
    {"tf.math.less_equal", "LessEqual"}, {"tf.math.logical_xor", "NotEqual"},
    {"tf.math.not_equal", "NotEqual"}};
// clang-format on

// The second operand is `x` in atan2 and scalar_mul.
Values BothOperands(LayerCall& call) {
  return Alike(call, {call.argument(0, "input"), Named(call, "y", "x")});
}

Value* TrueQuotient(LayerCall& call) {
  Values x = BothOperands(call);
  for (Value*& operand : x) {
    if (IsInteger(operand->dtype()))
      operand = call.builder().Cast(
          operand, SizeOf(operand->dtype()) < 4 ? DType::kFloat32 : DType::kFloat64);
  }
  return call.Tf("RealDiv", x);
}

Value* MatmulCall(LayerCall& call) {
  Builder& b = call.builder();
  Values x = Alike(call, {call.argument(0, "a"), Named(call, "b")});
  call.Ignore({"a_is_sparse", "b_is_sparse", "grad_a", "grad_b"});
  const DType dtype = Named(call, "output_type").dtype(x[0]->dtype());
  const auto transposes = [&](const char* side) {
    const bool is_adjoint = Named(call, absl::StrCat("adjoint_", side)).flag();
    return Named(call, absl::StrCat("transpose_", side)).flag() || is_adjoint;
  };
  const bool has_vector = call.op() == "tf.linalg.matvec";
  if (has_vector) x[1] = b.Unsqueeze(x[1], {x[1]->rank()});
  Value* product = BatchProduct(call, CastTo(call, x[0], dtype), CastTo(call, x[1], dtype),
                                transposes("a"), transposes("b"));
  return has_vector ? b.Squeeze(product, {product->rank() - 1}) : product;
}

Value* ClippedByNorm(LayerCall& call, Value* x) {
  Builder& b = call.builder();
  Value* limit = InTypeOf(call, Named(call, "clip_norm"), x);
  Value* norm = Reducer{call, AxesOrAll(Named(call, "axes"), x), true}.VectorNorm(x, 2);
  return b.Div(b.Mul(x, limit), b.Max(norm, limit));
}

void AddLinearAlgebraCalls(Registry& registry) {
  AddLayer(registry, {"tf.linalg.matmul", "tf.linalg.matvec"}, MatmulCall);
  AddLayer(registry, "tf.tensordot", [](LayerCall& call) {
    const Values x = Alike(call, {call.argument(0, "a"), Named(call, "b")});
    return TensorProduct(call, x[0], x[1], Named(call, "axes"));
  });
  AddLayer(registry, "tf.linalg.cross", [](LayerCall& call) {
    return call.Tf("Cross", Alike(call, {call.argument(0, "a"), Named(call, "b")}));
  });
  AddLayer(registry, {"tf.linalg.solve", "tf.linalg.triangular_solve"}, [](LayerCall& call) {
    const Values x = Alike(call, {call.argument(0, "matrix"), Named(call, "rhs")});
    const bool is_adjoint = Named(call, "adjoint").flag();
    if (call.op() == "tf.linalg.solve") return call.Tf("MatrixSolve", x, {{"adjoint", is_adjoint}});
    return call.Tf("MatrixTriangularSolve", x,
                   {{"adjoint", is_adjoint}, {"lower", Named(call, "lower").flag(true)}});
  });
  AddCall(registry, "tf.linalg.inv", [](LayerCall& call, Value* x) {
    return call.Tf("MatrixInverse", {x}, {{"adjoint", Named(call, "adjoint").flag()}});
  });
  AddCall(registry, {"tf.linalg.adjoint", "tf.linalg.matrix_transpose"},
          [](LayerCall& call, Value* x) {
            call.Ignore({"conjugate"});
            return SwappedAxes(call.builder(), x, -2, -1);
          });
  AddCall(registry, "tf.linalg.band_part", [](LayerCall& call, Value* x) {
    return call.Tf("MatrixBandPart", {x, Int32Scalar(call, Named(call, "num_lower")),
                                      Int32Scalar(call, Named(call, "num_upper"))});
  });
  AddCall(registry, {"tf.linalg.diag", "tf.linalg.diag_part"}, [](LayerCall& call, Value* x) {
    Builder& b = call.builder();
    const Argument k = Named(call, "k");
    Values operands = {x, k.is_none() ? Int32Scalar(call, k) : b.Cast(k.tensor(), DType::kInt32)};
    const bool builds = call.op() == "tf.linalg.diag";
    for (const char* size : {"num_rows", "num_cols"}) {
      if (builds) operands.push_back(Int32Scalar(call, Named(call, size), -1));
    }
    operands.push_back(b.Scalar(x->dtype(), Named(call, "padding_value").number(0)));
    return call.Tf(builds ? "MatrixDiagV3" : "MatrixDiagPartV3", operands,
                   {{"align", Named(call, "align").text("RIGHT_LEFT")}});
  });
  AddCall(registry, "tf.linalg.trace", [](LayerCall& call, Value* x) {
    Value* diagonal = call.Tf("MatrixDiagPart", {x});
    return Reducer{call, {diagonal->rank() - 1}}("Sum", diagonal);
  });
}

}  // namespace

void RegisterMathCalls(Registry& registry) {
  for (const auto& [op, twin] : kUnaryCalls)
    AddCall(registry, op, [twin](LayerCall& call, Value* x) { return call.Tf(twin, {x}); });
  for (const auto& [op, twin] : kBinaryCalls)
    AddLayer(registry, op, [twin](LayerCall& call) { return call.Tf(twin, BothOperands(call)); });
  for (const auto& [op, twin] : kComparisonCalls)
    AddLayer(registry, op,
             [twin](LayerCall& call) { return Predicate(call, twin, BothOperands(call)); });
  for (const auto& [op, twin] : CallTwins{{"tf.math.is_finite", "IsFinite"},
                                          {"tf.math.is_inf", "IsInf"},
                                          {"tf.math.is_nan", "IsNan"}})
    AddCall(registry, op, [twin](LayerCall& call, Value* x) { return Predicate(call, twin, {x}); });
  AddLayer(registry, {"tf.math.divide", "tf.math.truediv"}, TrueQuotient);
  AddLayer(registry, "tf.math.add_n", [](LayerCall& call) {
    return call.Tf("AddN", Alike(call, call.argument(0, "inputs").items()));
  });
  AddLayer(registry, "tf.clip_by_value", [](LayerCall& call) {
    const Values x = Alike(call, {call.argument(0, "t"), Named(call, "clip_value_min"),
                                  Named(call, "clip_value_max")});
    return call.Tf("Maximum", {call.Tf("Minimum", {x[0], x[2]}), x[1]});
  });
  AddCall(registry, "tf.clip_by_norm", ClippedByNorm);
  AddCall(registry, "tf.math.log_sigmoid",
          [](LayerCall& call, Value* x) { return ActivateByName(call, "log_sigmoid", x); });
  AddCall(registry, "tf.math.reciprocal_no_nan", [](LayerCall& call, Value* x) {
    return call.Tf("DivNoNan", {call.builder().Scalar(x->dtype(), 1), x});
  });
  AddCall(registry, "tf.cast", [](LayerCall& call, Value* x) {
    return CastTo(call, x, Named(call, "dtype").dtype(x->dtype()));
  });
  AddCall(registry, "tf.dtypes.saturate_cast", [](LayerCall& call, Value* x) {
    return Saturated(call, x, Named(call, "dtype").dtype(x->dtype()));
  });
  AddCall(registry, "tf.keras.backend.cast_to_floatx",
          [](LayerCall& call, Value* x) { return CastTo(call, x, DType::kFloat32); });
  AddCall(registry, "tf.bitcast", [](LayerCall& call, Value* x) {
    const DType dtype = Named(call, "type").dtype(x->dtype());
    if (!IsNumberOrBool(dtype)) Named(call, "type").Reject("a type of real numbers");
    return call.Tf("Bitcast", {x}, {}, dtype);
  });
  AddLinearAlgebraCalls(registry);
}

}  // namespace tf2onnx::functions
