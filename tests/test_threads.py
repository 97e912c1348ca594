import subprocess
import sys

import pytest

from intrinsic_gs_ns.threads import map_threads, side_by_side, stream_threads, thread_count


def test_a_stream_keeps_its_order_and_works_only_a_little_ahead():
    begun = []
    for place, output in enumerate(
        stream_threads(lambda item: begun.append(item) or -item, range(999), ahead=2)
    ):
        assert output == -place and len(begun) <= place + 2 * thread_count() + 1
    assert len(begun) == 999


def test_scipy_still_loads_after_numba_was_loaded_without_it():
    code = """
import sys
from intrinsic_gs_ns.threads import load_numba_without_blas
load_numba_without_blas()
assert "numba" in sys.modules and "scipy.linalg" not in sys.modules
import numba, numpy as np
assert numba.njit(lambda a: a @ a)(np.ones(3)) == 3
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_jobs_side_by_side_give_their_outputs_in_order_and_raise_their_errors():
    assert side_by_side(lambda: 1, lambda: map_threads(abs, [-2, -3])) == (1, [2, 3])
    with pytest.raises(ZeroDivisionError):
        side_by_side(lambda: 1, lambda: 1 / 0)
