"""Numbers that readers tend to get wrong, and how they get into a list."""

from __future__ import annotations

import math
from random import Random
from typing import Any

INTEGERS = [0, 1, -1, 2, -2, 3, 5, 64, 255, 10**4, 10**6, 2**30, 2**31 - 1, -(2**31)]
WIDE_INTEGERS = [*INTEGERS, 2**32, 2**40, 2**62, 2**63 - 1, -(2**63)]
SIZES = [0, 1, 10**4, 10**6, 2**30, 2**31 - 1, 2**40]
FLOATS = [0.0, -1.0, 0.5, 1e-30, 1e9, 3e38, math.inf, -math.inf, math.nan]
JSON_VALUES: list[Any] = [None, True, "", "-1", "gone", 0.5, 1e300, [], [[]], [300], {}, {"": {}}]


def edit_list(values: Any, choices: list[Any], random: Random) -> None:
    action = random.randrange(4)
    if action == 0 or not values:
        values.append(random.choice(choices))
    elif action == 1:
        del values[random.randrange(len(values)) :]
    else:
        values[random.randrange(len(values))] = random.choice(choices)
