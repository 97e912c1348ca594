"""Time edits of a result: in a session, as the viewer makes them, and through the command."""

import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import tyro

from intrinsic_gs_ns import Result, load_result
from intrinsic_gs_ns.editing import Session


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def report(name: str, job: Callable[[], object], reset: Callable[[], object], repeats: int) -> None:
    costs = []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), cpu_seconds()
        job()
        costs.append((time.perf_counter() - wall, cpu_seconds() - cpu))
        reset()
    wall, cpu = map(statistics.median, zip(*costs, strict=True))
    print(f"| {name} | {wall:.3f} | {cpu:.3f} |", flush=True)


def main(result: Path, /, repeats: int = 3) -> None:
    """Print the median time of each step. The result is copied, and stays as it is.

    Args:
        result: A result folder with at least two objects.
        repeats: Of each step.
    """
    loaded = load_result(result)
    first, second = (entry.id for entry in loaded.objects[:2])
    print("| Step | Wall s | CPU s |\n|---|---:|---:|")
    with tempfile.TemporaryDirectory() as place:
        folder = Path(place, "result")

        def save() -> Result:
            return Result(loaded.scene, loaded.grouping, origin=loaded.origin).save(folder)

        def command(name: str, *options: object) -> None:
            words = [sys.executable, "-m", "intrinsic_gs_ns", name, folder, *options]
            subprocess.run(list(map(str, words)), check=True, capture_output=True)

        def undo() -> None:
            load_result(folder).commit(Result.undo).refresh()

        save()  # which compiles
        shutil.rmtree(folder)
        report("Save a fresh result, with its pictures", save, lambda: shutil.rmtree(folder), repeats)
        saved = save()
        report(
            "`edit --merge`", lambda: command("edit", "--objects", first, second, "--merge"), undo, repeats
        )
        report("`edit --name`", lambda: command("edit", "--objects", first, "--name", "a"), undo, repeats)
        report("`export` of one object", lambda: command("export", "--objects", first), lambda: None, repeats)
        with Session(saved) as session:
            session.select_label(first)
            session.select_label(second, extend=True)
            report("A merge in the viewer, until it is saved", session.merge, session.undo, repeats)


if __name__ == "__main__":
    tyro.cli(main)
