"""Rounding rows of weights to int8, so that every processor multiplies them exactly."""

import numpy as np
from numpy.typing import NDArray

from toolscout.embedders.base import Floats


def quantize_rows(matrix: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Int8 rows, and the scale of each.

    An x86 processor without VNNI adds two neighbouring products of a weight and a uint8 in 16
    bits, which saturates unless the two weights sum to at most 128. The scale sees to that, at
    about half a bit of precision.
    """
    pair_sums = matrix[:, :-1:2] + matrix[:, 1::2]
    reach = np.maximum(np.abs(matrix).max(axis=1), np.abs(pair_sums).max(axis=1, initial=0))
    scales = np.maximum(reach, np.float32(1e-12)) / np.float32(127)
    return np.rint(matrix / scales[:, None]).astype(np.int8), scales
