"""How far one array is from the one that was expected."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from .levels import zero_level
from .plan import Levels
from .runner import Array, sizes

MATCH = "match"
# Only the types could be compared.
RANDOM = "random"
# Beyond the tolerance, but no further than rounding moves the reference itself.
ROUNDING = "rounding"
MISMATCH = "mismatch"


@dataclass(frozen=True)
class Precision:
    # The error allowed, as a part of each element and also of the largest element.
    tolerance: float
    # The absolute error that is always allowed, as functions such as Sigmoid have it even near 0.
    floor: float
    # A relative change of the inputs that stands for the rounding in a model.
    noise: float
    # The error of rounding once.
    epsilon: float


PRECISIONS = {
    "float32": Precision(1e-4, 3e-7, 2e-6, 2**-23),
    "float16": Precision(1e-2, 1e-4, 1e-3, 2**-10),
    "bfloat16": Precision(5e-2, 1e-4, 8e-3, 2**-7),
    "int16": Precision(2e-3, 3e-7, 1e-4, 2**-15),
    "int8": Precision(2.5e-2, 3e-7, 4e-3, 2**-7),
}
# Ties round another way in ONNX, and some of LiteRT's kernels round twice.
LEVELS_ALLOWED = 2


@dataclass(frozen=True)
class Tolerance:
    precision: Precision
    rtol: float | None = None
    atol: float | None = None
    # Of a quantized value, which may be some levels further off.
    levels: Levels | None = None

    def relative(self) -> float:
        return self.precision.tolerance if self.rtol is None else self.rtol

    def absolute(self, scale: float, is_float: bool = True) -> float:
        if self.atol is not None:
            return self.atol
        step = 0 if self.levels is None else self.levels.scale if is_float else 1
        return self.precision.tolerance * scale + self.precision.floor + LEVELS_ALLOWED * step


@dataclass(frozen=True)
class Difference:
    verdict: str
    absolute_error: float | None = None
    # As a part of the largest expected magnitude.
    relative_error: float | None = None
    cosine: float | None = None
    note: str = ""
    # NaN or infinity on one side only, which the errors don't show.
    has_stray_nan: bool = False
    # The sum over all elements.
    total_error: float = 0.0


def scale_of(expected: Array) -> float:
    """The largest magnitude, without the huge negative numbers that mask logits."""
    values = expected[np.isfinite(expected)]
    largest = float(np.abs(values).max(initial=0))
    unmasked = float(np.abs(values[values > -9e3]).max(initial=0))
    return unmasked if 0 < unmasked < largest / 100 else largest


def cosine_of(a: Array, b: Array) -> float | None:
    scales = [np.abs(each).max(initial=0) for each in (a, b)]
    if min(scales) == 0:
        return 1.0 if max(scales) == 0 else None
    a, b = a / scales[0], b / scales[1]
    return float(np.clip((a * b).sum() / np.sqrt((a * a).sum() * (b * b).sum()), -1, 1))


def kind_of(array: Array) -> str:
    """Floats of any width can be compared."""
    return {"f": "float", "O": "string"}.get(array.dtype.kind, array.dtype.name)


def counted(wrong: Array) -> str:
    return f"{wrong.sum()} of {wrong.size} values differ" if wrong.any() else ""


@np.errstate(all="ignore")
def compare(got: Array, expected: Array, tolerance: Tolerance) -> Difference:
    if kind_of(got) != kind_of(expected):
        return Difference(MISMATCH, note=f"the type is {kind_of(got)}, not {kind_of(expected)}")
    if got.shape != expected.shape:
        note = f"the shape is [{sizes(got.shape)}], not [{sizes(expected.shape)}]"
        return Difference(MISMATCH, note=note)
    got, expected = got.ravel(), expected.ravel()
    wrong = got != expected
    if kind_of(got) == "string":
        return Difference(MISMATCH if wrong.any() else MATCH, note=counted(wrong))

    a, b = got.astype(np.float64), expected.astype(np.float64)
    is_float = kind_of(got) == "float"
    if tolerance.levels and not is_float:
        zero = zero_level(tolerance.levels, got.dtype.name)
        a, b = a - zero, b - zero
    finite = np.isfinite(a) & np.isfinite(b)
    errors = np.nan_to_num(np.where(finite, np.abs(a - b), 0))
    scale = scale_of(b)
    if is_float or tolerance.levels:
        allowed = tolerance.absolute(scale, is_float) + tolerance.relative() * np.abs(b)
        wrong &= np.where(finite, errors > allowed, ~(np.isnan(a) & np.isnan(b)))
    elif tolerance.atol and got.dtype != bool:
        wrong &= errors > tolerance.atol
    note = counted(wrong)
    strays = int((wrong & ~finite).sum())
    if strays:
        note += f", {strays} as NaN or infinity"
    largest = float(errors.max(initial=0))
    relative = float(np.nan_to_num(largest / scale)) if scale else float(largest > 0)
    verdict = MISMATCH if wrong.any() else MATCH
    cosine, total = cosine_of(a[finite], b[finite]), float(np.nan_to_num(errors.sum()))
    return Difference(verdict, largest, relative, cosine, note, strays > 0, total)


def worst_of(differences: Iterable[Difference]) -> Difference:
    """The worst over all samples. A random result counts only if all results are random."""
    ordered = sorted(
        differences, key=lambda each: [RANDOM, MATCH, ROUNDING, MISMATCH].index(each.verdict)
    )
    measured = [each for each in ordered if each.absolute_error is not None]
    if not measured:
        return ordered[-1]
    return replace(
        ordered[-1],
        absolute_error=max(each.absolute_error or 0.0 for each in measured),
        relative_error=max(each.relative_error or 0.0 for each in measured),
        cosine=min((each.cosine for each in measured if each.cosine is not None), default=None),
    )


@np.errstate(all="ignore")
def why_uninformative(results: list[Array], tolerance: Tolerance) -> str:
    """Why a match with these expected results, one for each sample, would prove nothing."""
    elements = np.concatenate([result.ravel() for result in results])
    if elements.size == 0:
        return "is empty"
    is_float = kind_of(elements) == "float"
    if is_float and not np.isfinite(elements).any():
        return "is all NaN" if np.isnan(elements).all() else "is all infinite or NaN"
    if tolerance.levels and not is_float:
        zero = zero_level(tolerance.levels, elements.dtype.name)
        slack = tolerance.absolute(scale_of(elements.astype(np.float64) - zero), is_float=False)
    else:
        slack = tolerance.absolute(scale_of(elements)) if is_float else 0

    def all_alike(parts: list[Array]) -> bool:
        if len({part.shape[1:] for part in parts}) > 1 or sum(map(len, parts)) < 2:
            return False
        rows = np.concatenate(parts)
        if not slack:
            return bool((rows == rows[0]).all())
        return bool((np.abs(rows.astype(np.float64) - rows[0]) <= slack).all())

    if all_alike([elements]):
        return "is constant"
    batches = [result if result.ndim > 1 else result[None] for result in results]
    if all_alike(batches) or all_alike([result[None] for result in results]):
        return "is constant, whatever the input"
    return ""
