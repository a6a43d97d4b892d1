"""The range of a float32 tensor over any number of samples."""

from __future__ import annotations

from typing import Any

import numpy as np

from .runner import Array

# A tensor is wide if it reaches this magnitude, and 8 bits would then make 0 of this share of it.
WIDE_MAGNITUDE = 1e3
WIDE_SHARE = 0.1
# The shares of outliers that a range may leave out at each end.
CLIPPED_SHARES = (0, 1e-6, 1e-5, 1e-4)
# A float's first bits are its bin: the sign, the exponent and three more. That fits any range.
DROPPED_BITS = 20
BINS_PER_SIGN = 1 << (31 - DROPPED_BITS)
# Up to infinity.
BIN_ENDS = (np.arange(1, BINS_PER_SIGN - 7, dtype=np.uint32) << DROPPED_BITS).view(np.float32)


class RangeMeter:
    def __init__(self) -> None:
        self.low, self.high = np.inf, -np.inf
        self.is_finite = True
        self.counts = np.zeros(2 * BINS_PER_SIGN, np.int64)

    def add(self, array: Array) -> None:
        if array.size == 0:
            return
        low, high = float(array.min()), float(array.max())
        self.is_finite &= bool(np.isfinite([low, high]).all())
        self.low, self.high = min(self.low, low), max(self.high, high)
        bins = array.ravel().view(np.uint32) >> DROPPED_BITS
        self.counts += np.bincount(bins, minlength=self.counts.size)

    def is_wide(self) -> bool:
        if max(self.high, -self.low) < WIDE_MAGNITUDE:
            return False
        # The first bin holds the zeros.
        counts = self.counts.reshape(2, -1).sum(0)[1:]
        half_step = (max(self.high, 0) - min(self.low, 0)) / 510
        return bool(
            counts[: np.searchsorted(BIN_ENDS[1:], half_step)].sum() > WIDE_SHARE * counts.sum()
        )

    def bulk(self, share: float) -> list[float]:
        """Zeros don't count, or a sparse tensor would be all outliers."""
        sides = self.counts.reshape(2, -1)
        allowed = share * sides[:, 1:].sum()
        needed = (np.cumsum(side[::-1])[::-1] > allowed for side in sides)
        above, below = (float(BIN_ENDS[max(int(each.sum()) - 1, 0)]) for each in needed)
        return [max(self.low, -below), min(self.high, above)]

    def result(self) -> dict[str, Any] | None:
        if not self.counts.any():
            return None
        if not self.is_finite or self.is_wide():
            return {"low": 0, "high": 0, "is_wide": True}
        bulks = [self.bulk(share) for share in CLIPPED_SHARES]
        return {"low": self.low, "high": self.high, "is_wide": False, "bulks": bulks}
