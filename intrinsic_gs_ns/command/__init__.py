"""The `ns-segment-intrinsic` command: running a job, and turning its failure into one line.

Nothing heavy is imported before `main` has begun, so that Ctrl+C during the imports is caught too.
"""

import gc
import io
import signal
import sys
import warnings
from collections.abc import Sequence

from ..errors import InputError, printable
from ..options import PROGRAM

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    interrupts: list[int] = []

    def interrupt(number: int, _: object) -> None:
        interrupts.append(number)
        raise KeyboardInterrupt

    # `kill` and a closed terminal count as Ctrl+C, so that no partial files stay. `nohup` still holds.
    stops = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]
    heeded = [number for number in stops if signal.getsignal(number) != signal.SIG_IGN]
    handlers = {number: signal.signal(number, interrupt) for number in heeded}
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name may not fit the terminal's encoding
    gc.set_threshold(100_000)  # loading numba makes many objects, and no garbage
    try:
        from .parsing import parse
        from .terminal import warn

        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: warn([str(message)])  # type: ignore[assignment]
            parse(list(sys.argv[1:] if arguments is None else arguments)).run()
    except BrokenPipeError:  # the reader of the output has left, as `head` does
        return 1
    except (Exception, KeyboardInterrupt) as error:
        # An extension module that is interrupted while it loads raises some other error.
        if interrupts or isinstance(error, KeyboardInterrupt):
            return _fail("interrupted", _INTERRUPTED)
        if isinstance(error, MemoryError):
            return _fail("error: there is not enough memory for this scene", 1)
        if isinstance(error, InputError | OSError):
            return _fail(f"error: {error}", 1)
        raise
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if "torch" not in sys.modules:  # whose extensions would report what is frozen as leaks
            gc.freeze()  # or the exit spends a tenth of a short run on numba's objects
    return 0


def _fail(message: str, status: int) -> int:
    sys.stderr.write(f"{PROGRAM}: {printable(message)}\n")
    return status
