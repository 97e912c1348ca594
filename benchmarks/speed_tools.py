"""Timing work in processes of its own, and printing the figures.

A child's peak memory starts from its parent's, so the parent imports nothing heavy and loads no scene.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

_RSS_UNIT = 1 if sys.platform == "darwin" else 1024
_COMMAND = "import sys; from intrinsic_gs_ns.command import main; sys.exit(main())"


class Cost(NamedTuple):
    wall: float
    cpu: float
    peak: int = 0
    """Resident bytes, or 0 if they were not measured."""


def total(*costs: Cost) -> Cost:
    """The cost of doing one thing after another."""
    return Cost(sum(c.wall for c in costs), sum(c.cpu for c in costs), max(c.peak for c in costs))


def peak_memory() -> int:
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _RSS_UNIT


def timed(function: Callable[[], Any], repeats: int = 1) -> tuple[Any, Cost]:
    """The function's output and the cost of its fastest call."""
    costs = []
    for _ in range(repeats):
        output = None  # free the last one first
        wall, cpu = time.perf_counter(), time.process_time()
        output = function()
        costs.append(Cost(time.perf_counter() - wall, time.process_time() - cpu))
    return output, min(costs)


def isolated(name: str, *args: Any) -> Any:
    """Call "module.function" in a new interpreter."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_call, name, *args).result()


def _call(name: str, *args: Any) -> Any:
    return resolve_name(name)(*args)


def run_python(code: str, *arguments: object, variables: Mapping[str, str] | None = None) -> Cost:
    start = time.perf_counter()
    command = [sys.executable, "-c", code, *map(str, arguments)]
    environment = {**os.environ, **(variables or {})}
    pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, env=environment, text=True, **pipes) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{' '.join(command[3:])} failed:\n{output}")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * _RSS_UNIT)


def run_command(*arguments: object, variables: Mapping[str, str] | None = None) -> Cost:
    """Run ns-segment-intrinsic, from the interpreter's start to its exit."""
    return run_python(_COMMAND, *arguments, variables=variables)


def print_heading(title: str) -> None:
    print(
        f"\n| {title:<58} | Wall s |  CPU s | Peak GB | Remark\n|{'-' * 60}|-------:|-------:|--------:|---"
    )


def print_row(name: str, cost: Cost, remark: str = "") -> None:
    peak = f"{cost.peak / 1e9:.2f}" if cost.peak else ""
    print(f"| {name:<58} | {cost.wall:6.2f} | {cost.cpu:6.2f} | {peak:>7} | {remark}", flush=True)


def megabytes(path: Path) -> str:
    files = path.rglob("*") if path.is_dir() else [path]
    return f"{sum(file.stat().st_size for file in files) / 1e6:.0f} MB"
