"""The largest inputs that are read. Each lies well above real use, and is checked before memory is taken."""

from .errors import InputError

MAX_GAUSSIANS = 100_000_000
MAX_DECODED_BYTES = 32 * 2**30
"""Of the arrays in any one file, after decompression."""
MAX_IMAGE_PIXELS = 160_000_000
MAX_FRAMES = 100_000
"""Cameras of a dataset, or time steps of a motion."""
MAX_JSON_BYTES = 128 * 2**20
MAX_HEADER_BYTES = 2**20
"""Of a PLY header, a YAML config or a cfg_args."""
MAX_PICKLE_BYTES = 16 * 2**20
"""Of a checkpoint's index. Its tensors lie outside that."""
MAX_NESTING = 64
MAX_NODES = 1_000_000
"""Values in a YAML file or a checkpoint's index, counting each alias as all that it stands for."""


def check_limit(amount: int, limit: int, what: str) -> None:
    if not 0 <= amount <= limit:
        raise InputError(f"it claims {amount:,} {what}, and the limit is {limit:,}")
