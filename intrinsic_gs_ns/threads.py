"""Compiled kernels and the threads that run them.

Kernels release the GIL and run on plain threads. Numba's own parallel loops take several times longer to
compile, and its fallback thread pool aborts when two viewer callbacks enter it at once.
"""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numba

Item = TypeVar("Item")
Output = TypeVar("Output")
Function = TypeVar("Function", bound=Callable[..., Any])

# Every relaxation but the two that assume finite values.
_RELAXED_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}
_WORKER = "intrinsic-gs-ns"


def kernel(function: Function) -> Function:
    """Compile on first call, cache on disk, keep IEEE arithmetic."""
    return numba.njit(cache=True, nogil=True, error_model="numpy")(function)


def vector_kernel(function: Function) -> Function:
    """Like `kernel`, but free to reorder arithmetic, so that sums vectorise."""
    return numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=_RELAXED_MATH)(function)


def inline_kernel(function: Function) -> Function:
    """A piece of a `vector_kernel`, pasted into it. A real call would count references to each array."""
    return numba.njit(inline="always", error_model="numpy", fastmath=_RELAXED_MATH)(function)


def thread_count() -> int:
    """The cores that this process may use, or `NUMBA_NUM_THREADS`."""
    return numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


def map_threads(function: Callable[[Item], Output], items: Iterable[Item]) -> list[Output]:
    """Apply `function` to the items on all cores, and return the outputs in order."""
    if threading.current_thread().name.startswith(_WORKER):  # the cores are busy already
        return [function(item) for item in items]
    pool = ThreadPoolExecutor(thread_count(), _WORKER)
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(cancel_futures=True)


def run_blocks(function: Callable[..., Output], count: int, *args: Any, block: int = 32768) -> list[Output]:
    """Call `function(start, stop, *args)` over blocks of `range(count)`.

    Blocks do not depend on the thread count, so neither do results.
    """
    if count <= block:
        return [function(0, count, *args)]
    return map_threads(
        lambda start: function(start, min(start + block, count), *args), range(0, count, block)
    )
