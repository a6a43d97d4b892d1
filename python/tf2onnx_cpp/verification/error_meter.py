"""The error that quantizing leaves in a tensor, summed over any number of samples."""

from __future__ import annotations

import math

import numpy as np

from .runner import Array

# Beyond this error, an output is badly off.
ERROR_LIMIT = 0.25
# From this magnitude on, a value that both sides have is taken for a mask.
MASK = 9e3
# Stands for the error of NaN or infinity on one side.
HUGE = 1e30


class ErrorMeter:
    def __init__(self) -> None:
        self.count = 0
        self.is_float = True
        self.sum = self.squares = 0.0
        self.error_squares = self.largest_error = 0.0
        # The runs that can't be compared.
        self.other_shapes = 0

    @np.errstate(all="ignore")
    def add(self, got: Array, expected: Array) -> None:
        if got.shape != expected.shape:
            self.other_shapes += 1
            return
        self.is_float = expected.dtype.kind == "f"
        a, b = got.ravel(), expected.ravel()
        largest = float(np.abs(b).max(initial=0)) if self.is_float else 0
        # float32 is several times faster, and holds the squares of ordinary numbers.
        if not (b.dtype == np.float32 and 1 / MASK < largest < MASK):
            a, b = a.astype(np.float64), b.astype(np.float64)
        if not largest < MASK:
            is_mask = ~(np.abs(b) < MASK) & ((a == b) | (np.isnan(a) & np.isnan(b)))
            a, b = a[~is_mask], b[~is_mask]
        errors = np.abs(a - b)
        if not errors.max(initial=0) < MASK:
            errors, b = np.fmin(errors.astype(np.float64), HUGE), np.where(np.isfinite(b), b, 0)
        self.count += b.size
        self.sum += float(b.sum())
        self.squares += float(np.square(b).sum())
        self.error_squares += float((np.square(errors) if self.is_float else errors > 0).sum())
        self.largest_error = max(self.largest_error, float(errors.max(initial=0)))

    def error(self) -> float:
        """The root mean square, as a part of the standard deviation; for integers, a share."""
        if not self.error_squares:
            return 0.0
        if not self.is_float:
            return self.error_squares / self.count
        # Values that hardly vary are measured against a tenth of their magnitude.
        spread = max(self.squares - self.sum**2 / self.count, self.squares / 100)
        return min(math.sqrt(self.error_squares / spread), HUGE) if spread else 1.0
