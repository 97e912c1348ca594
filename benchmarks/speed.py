"""Time the product on one static scene, beside the paper's stack and other libraries.

The `authors` and `libraries` parts need the `bench` extra. Peak memory is read from POSIX's resource usage.
"""

import tempfile
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Literal, get_args

import tyro
from speed_tools import Cost, isolated, megabytes, print_heading, print_row, run_command, run_python, total

Part = Literal[
    "authors", "release", "libraries", "command", "startup", "first-run", "id-map", "4d", "scale", "features"
]
LIBRARIES = ("NetworKit", "igraph", "graspologic-native")
ITERATIONS = (1, 2)
"""Every solver is timed at both. leidenalg's default is the last, and so is the paper preset's."""


@dataclass
class Benchmark:
    """Print wall time, CPU time and peak memory, with compiled kernels cached unless a row says otherwise."""

    scene: tyro.conf.Positional[Path]
    """A static splat file."""
    parts: tuple[Part, ...] = ("authors", "libraries", "command")
    """What to time. They run in the order listed here, and later ones are compared with earlier ones."""
    preset: Literal["default", "paper"] = "default"
    """The preset of whole commands."""
    size: int = 500_000
    """Gaussians in the id-map and 4d parts. The scale part uses twice and twenty times as many."""
    repeats: int = 3
    """Short work runs this often, and the fastest run counts. The first also loads or compiles kernels."""
    files: tuple[Path, ...] = ()
    """More inputs of any format, which the features part reads and the release part segments."""
    release: Path = Path()
    """A checkout of an earlier commit, for the release part."""


@dataclass
class Timer:
    options: Benchmark
    folder: Path
    authors: tuple[Cost, float] | None = None
    """The authors' graph and Leiden, and the objective that they reach."""
    numbers: count = field(default_factory=count)

    def segment(self, source: Path | str, repeats: int = 1, variables: dict[str, str] | None = None) -> Cost:
        arguments = (source, "--preset", self.options.preset, "--device", "cpu", "--output-dir")
        folders = [self.folder / f"result-{next(self.numbers)}" for _ in range(repeats)]
        return min(run_command(*arguments, folder, variables=variables) for folder in folders)

    def against_authors(self, cost: Cost) -> str:
        return (
            f"{self.authors[0].wall / cost.wall:.1f}x faster than the authors' stack" if self.authors else ""
        )

    def time_authors(self) -> None:
        print_heading("The authors' stack, with SciPy for torch-cluster")
        arguments = (self.options.scene, "SciPy", "leidenalg", ITERATIONS[-1:], 1)
        stages, solved = isolated("speed_stacks.library_stack", *arguments)
        cost, quality = solved[ITERATIONS[-1]]
        for name, stage in stages.items():
            print_row(name, stage)
        print_row("leidenalg", cost, f"objective {quality:.5f}")
        self.authors = total(*stages.values(), cost), quality
        print_row("**graph and Leiden**", self.authors[0])

    def time_release(self) -> None:
        print_heading(f"The whole command, against that of {self.options.release}")
        earlier = {"PYTHONPATH": str(self.options.release.resolve()), "PYTHONSAFEPATH": "1"}
        self.segment("demo"), self.segment("demo", variables=earlier)  # both compile first
        pairs = []
        for path in self.options.files or (self.options.scene,):
            before, now = (
                self.segment(path, self.options.repeats, variables) for variables in (earlier, None)
            )
            print_row(str(path), now, f"{before.wall:.1f} s before: {before.wall / now.wall:.2f}x")
            pairs.append((before, now))
        before, now = (total(*costs) for costs in zip(*pairs, strict=True))
        print_row("**all**", now, f"{before.wall:.1f} s before: {before.wall / now.wall:.2f}x")

    def time_libraries(self) -> None:
        scene, repeats = self.options.scene, self.options.repeats
        stacks = {}
        for name in (*LIBRARIES, "ours"):
            calls = repeats if name in ("NetworKit", "ours") else 1  # the others are far behind
            stacks[name] = isolated("speed_stacks.library_stack", scene, "pykdtree", name, ITERATIONS, calls)
        for iterations in ITERATIONS:
            print_heading(f"Leiden alone, iterations: {iterations}")
            fastest = min(stacks[name][1][iterations][0].wall for name in LIBRARIES)
            for name, (_, solved) in stacks.items():
                cost, quality = solved[iterations]
                remark = f"{fastest / cost.wall:.1f}x the fastest library's speed; objective {quality:.5f}"
                if self.authors:
                    remark += f", {quality / self.authors[1] - 1:+.3%} on leidenalg's"
                print_row(name, cost._replace(peak=0), remark)

        print_heading("Graph and Leiden of the paper preset, geometry only")
        mixes = {name: total(*stacks[name][0].values(), stacks[name][1][1][0]) for name in LIBRARIES}
        for name, cost in mixes.items():
            print_row(f"pykdtree, NumPy, one iteration of {name}", cost, self.against_authors(cost))
        cost, remark = isolated("speed_stacks.our_stack", scene, repeats)
        ratios = [f"{min(mixes.values()).wall / cost.wall:.1f}x the best mix", self.against_authors(cost)]
        print_row("**ours**, two iterations", cost, "; ".join(filter(None, [*ratios, remark])))

    def time_command(self) -> None:
        print_heading("The whole command, from start to files written")
        cost = self.segment(self.options.scene, self.options.repeats)
        print_row(self.options.scene.name, cost, self.against_authors(cost))

    def time_startup(self) -> None:
        print_heading("Short commands")
        arguments = ("--preset", self.options.preset, "--help")
        print_row("--help", min(run_command(*arguments) for _ in range(self.options.repeats)))
        print_row("demo", self.segment("demo", self.options.repeats))

    def time_first_run(self) -> None:
        print_heading("The very first run")
        empty_cache = {"NUMBA_CACHE_DIR": str(self.folder / "kernels")}
        first, second = (self.segment("demo", variables=empty_cache) for _ in range(2))
        print_row("demo, compiling", first, f"{first.wall - second.wall:.1f} s more than the next run")

    def time_id_map(self) -> None:
        print_heading(f"One 1352 x 1014 view of {self.options.size:,} Gaussians")
        isolated("speed_features.id_maps", self.options.scene, self.options.size, self.options.repeats)

    def time_4d(self) -> None:
        print_heading(f"The whole command on {self.options.size:,} Gaussians")
        model = self.folder / "model"
        cloud = model / "point_cloud" / "iteration_1" / "point_cloud.ply"
        isolated("speed_scenes.write_resized", self.options.scene, self.options.size, cloud)
        static = self.segment(cloud, self.options.repeats)
        print_row("static", static)
        isolated("speed_scenes.write_random_network", model / "deform" / "iteration_1" / "deform.pth")
        moving = self.segment(model, self.options.repeats)
        print_row(
            "with a random 8 x 256 network", moving, f"{moving.wall / static.wall:.1f}x the static time"
        )

    def time_scale(self) -> None:
        print_heading("The whole command on copies of the scene")
        imports = run_python("import intrinsic_gs_ns.api, intrinsic_gs_ns.command, numba").peak
        path, first = self.folder / "tiled.ply", None
        for size, repeats in [(2 * self.options.size, self.options.repeats), (20 * self.options.size, 1)]:
            isolated("speed_scenes.write_resized", self.options.scene, size, path)
            cost = self.segment(path, repeats)
            first = first or cost
            memory = (cost.peak - imports - path.stat().st_size) / size / 1000
            remark = (
                f"{cost.wall / first.wall:.1f}x the first; {memory:.2f} GB a million beyond imports and file"
            )
            print_row(f"{size:,} Gaussians, {megabytes(path)}", cost, remark)

    def time_features(self) -> None:
        options = self.options
        for name, path in [("demo", None), ("scene", options.scene)]:
            print_heading(f"In a running process: the {name}")
            isolated("speed_features.features", path, options.preset, self.folder / name, options.repeats)
        if options.files:
            print_heading("Other inputs")
            isolated("speed_features.readers", options.files, options.repeats)


def main(options: Benchmark) -> None:
    with tempfile.TemporaryDirectory() as folder:
        timer = Timer(options, Path(folder))
        for part in get_args(Part):
            if part in options.parts:
                getattr(timer, f"time_{part.replace('-', '_')}")()


if __name__ == "__main__":
    main(tyro.cli(Benchmark))
