"""Arrays as whole numbers of steps, in about as many bits as those numbers vary by."""

import zlib
from collections.abc import Mapping

import numpy as np

from ood_core.base.arrays import Array, Floats
from ood_core.study.squeezed_arrays import byte_planes, from_byte_planes


def coded(array: Array, steps: Floats | float = 1) -> dict[str, Array]:
    """The sign goes into the lowest bit, and each byte into a plane of its own."""
    counts = np.rint(array / steps).astype(np.int32)
    unsigned = (counts << 1) ^ (counts >> 31)
    used = (int(unsigned.max()).bit_length() + 7) // 8 or 1
    as_bytes = byte_planes(unsigned)[:used].tobytes()
    # Looking for repeats in noise only adds bits.
    packers = (zlib.compressobj(strategy=way) for way in (zlib.Z_RLE, zlib.Z_HUFFMAN_ONLY))
    packed = min((packer.compress(as_bytes) + packer.flush() for packer in packers), key=len)
    return {
        "planes": np.frombuffer(packed, np.uint8),
        "shape": np.array(array.shape),
        "steps": np.asarray(steps, array.dtype),
    }


def decoded(stored: Mapping[str, Array]) -> Array:
    planes = np.frombuffer(zlib.decompress(stored["planes"].data), np.uint8)
    unsigned = from_byte_planes(planes.reshape(-1, *stored["shape"]), "i4")
    steps = stored["steps"]
    array: Array = np.multiply((unsigned >> 1) ^ -(unsigned & 1), steps, dtype=steps.dtype)
    return array
