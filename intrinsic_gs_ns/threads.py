"""Compiled kernels and the threads that run them.

Kernels release the GIL and run on plain threads. Numba's own parallel loops take several times longer to
compile, and its fallback thread pool aborts when two viewer callbacks enter it at once.
"""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, cast

from threadpoolctl import ThreadpoolController

# Every relaxation but the two that assume finite values.
_RELAXED_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}
_WORKER = "intrinsic-gs-ns"
_blas_is_limited = threading.Lock()


def _compile[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    import numba  # here, since reading and writing files use threads but no kernel

    # No kernel is called from C, and a wrapper for that would lengthen the first run.
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        compiled = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # neither the package's folder nor the user's cache can be written
        compiled = numba.njit(**options)(function)
    return cast(Function, compiled)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first call, cache on disk, keep IEEE arithmetic."""
    return _compile(function)


def vector_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `kernel`, but free to reorder arithmetic, so that sums vectorise."""
    return _compile(function, fastmath=_RELAXED_MATH)


def inline_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A piece of a `vector_kernel`, pasted into it. A real call would count references to each array."""
    return _compile(function, fastmath=_RELAXED_MATH, inline="always")


def load_numba_without_blas() -> None:
    """No kernel calls BLAS, and numba's search for SciPy's takes a tenth of a short run.

    It would slow `np.convolve` in other people's kernels, so this is only for a process of our own.
    """
    if (blas := "scipy.linalg.cython_blas") not in sys.modules:
        sys.modules[blas] = None  # type: ignore[assignment]
        try:
            import numba.np.arraymath  # noqa: F401
        finally:
            del sys.modules[blas]


def thread_count() -> int:
    """The cores that this process may use, or `NUMBA_NUM_THREADS`."""
    wanted = os.environ.get("NUMBA_NUM_THREADS", "")
    return max(1, int(wanted)) if wanted.isdecimal() else os.process_cpu_count() or 1


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS to one thread. Its idle threads spin, which on few cores can make ours ten times slower."""
    if not _blas_is_limited.acquire(blocking=False):  # whoever holds the limit will lift it
        yield
        return
    try:
        with _blas().limit(limits=1):
            yield
    finally:
        _blas_is_limited.release()


def map_threads[Item, Output](function: Callable[[Item], Output], items: Iterable[Item]) -> list[Output]:
    """Apply `function` to the items on all cores, and return the outputs in order."""
    return list(stream_threads(function, items, ahead=sys.maxsize))


def stream_threads[Item, Output](
    function: Callable[[Item], Output], items: Iterable[Item], ahead: int = 4
) -> Iterator[Output]:
    """Like `map_threads`, but the caller uses each output while a thread works up to so many `ahead`."""
    if _is_worker():
        yield from map(function, items)
        return
    threads, pending = thread_count(), deque[Future[Output]]()
    pool = ThreadPoolExecutor(threads, _WORKER)
    try:
        with serial_blas():
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) > ahead * threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def side_by_side(first: Callable[[], Any], second: Callable[[], Any]) -> tuple[Any, Any]:
    """Two unlike jobs at once, so that one's kernels run during the other's Python. Each may use threads."""
    if _is_worker() or thread_count() == 1:
        return first(), second()
    with serial_blas(), ThreadPoolExecutor(1) as pool:
        later = pool.submit(second)
        return first(), later.result()


def _is_worker() -> bool:
    """If so, the cores are busy already."""
    return threading.current_thread().name.startswith(_WORKER)


def run_blocks[Output](
    function: Callable[..., Output], count: int, *args: Any, block: int = 32768
) -> list[Output]:
    """Call `function(start, stop, *args)` over blocks of `range(count)`.

    Blocks do not depend on the thread count, so neither do results.
    """
    if count <= block:
        return [function(0, count, *args)]
    return map_threads(
        lambda start: function(start, min(start + block, count), *args), range(0, count, block)
    )
