import json
import os
import shlex
import signal
import subprocess
import sys
from importlib.metadata import version

import numpy as np
import pytest
from small_results import LABELS, columns, contents, file_result, gaussians, read_ply, write_columns

from intrinsic_gs_ns import load_labels
from intrinsic_gs_ns.command import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command line beside `in.ply` and its result `out`, giving the status, output and errors."""
    monkeypatch.chdir(tmp_path)
    file_result(tmp_path / "in.ply").save("out")
    return lambda line: (main(shlex.split(line)), *capsys.readouterr())


def python(code, *arguments, **options):
    return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, **options)


def test_a_run_ends_with_a_table_and_the_paths(run, tmp_path):
    status, out, _ = run("in.ply --preset paper --resolution 0.5 --no-boundary --seed 4 --granularity -1")
    summary = json.loads((tmp_path / "in-objects/objects.json").read_text())
    assert status == 0
    assert (summary["preset"], summary["seed"], summary["granularity"]) == ("paper", 4, -1)
    assert summary["settings"].items() >= {"resolution": 0.5, "boundary": False}.items()
    assert "read" in summary["seconds"]
    assert all(word in out for word in ("margin", "among 220 Gaussians", "overview.png", "view in-objects"))


def test_another_scene_of_the_same_name_gets_its_own_folder(run, tmp_path):
    (tmp_path / "b").mkdir()
    write_columns(tmp_path / "b/in.ply", columns(gaussians(seed=2)))
    assert [run(f"{path} --preset paper")[0] for path in ("in.ply", "b/in.ply", "in.ply", "b/in.ply")] == [
        0
    ] * 4
    assert sorted(path.name for path in tmp_path.glob("in-*")) == ["in-objects", "in-objects-2"]


def test_a_folder_that_stands_for_its_scene_keeps_one_result(run, tmp_path):
    (tmp_path / "scan").mkdir()
    write_columns(tmp_path / "scan/a.ply", columns(gaussians()))
    assert [run("scan --preset paper")[0] for _ in range(2)] == [0, 0]
    assert [path.name for path in tmp_path.glob("scan-*")] == ["scan-objects"]


def test_a_result_that_moved_with_its_scene_is_run_again_in_place(run, tmp_path, monkeypatch):
    (tmp_path / "a").mkdir()
    file_result(tmp_path / "a/盆栽 é.ply").save("a/盆栽-é-objects")
    monkeypatch.chdir((tmp_path / "a").rename(tmp_path / "b"))
    assert run("'盆栽 é.ply' --preset paper")[0] == 0
    assert [path.name for path in tmp_path.glob("b/*-objects*")] == ["盆栽-é-objects"]


def test_a_result_in_its_scenes_folder_is_no_second_scene(run):
    assert [run(". --preset paper --output-dir .")[0] for _ in range(2)] == [0, 0]


def test_a_tilde_that_no_shell_expanded_means_home(run, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    (tmp_path / "in.ply").rename("~old.ply")
    for line in [
        "~old.ply --preset paper --output-dir=~/result",
        "export ~/result",
        "export ~/result",
        "export ~/result --output=~/all.ply",
        "render ~/result --size 8 --output-dir=~/images",
    ]:
        assert run(line)[0] == 0
    assert {path.name for path in (tmp_path / "home").iterdir()} == {"result", "all.ply", "images"}
    assert not (tmp_path / "~").exists()


def test_the_version(run):
    assert run("--version")[:2] == (0, f"ns-segment-intrinsic {version('intrinsic-gs-ns')}\n")


@pytest.mark.skipif(not hasattr(signal, "SIGHUP"), reason="these signals are POSIX's")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_run_that_is_stopped_while_writing_leaves_nothing(run, tmp_path, name):
    before = contents(tmp_path)
    code = f"""import signal, sys
from intrinsic_gs_ns.command import main
from intrinsic_gs_ns.export import writing
signal.signal(signal.{name}, signal.SIG_DFL)
writing.files_in = lambda _: signal.raise_signal(signal.{name})
sys.exit(main())"""
    assert python(code, "export", "out", "--separate").returncode == 130
    assert contents(tmp_path) == before


def test_exports_and_renders_get_new_names(run, tmp_path):
    for line in ["export out --objects 1 --invert"] * 2 + [
        "export out --separate",
        "export out --granularity 3 --objects 1 --exact",
    ]:
        assert run(line)[0] == 0
    exports = tmp_path / "out/exports"
    assert sorted(path.name for path in exports.iterdir()) == [
        "only-1.ply",
        "scene",
        "without-1-2.ply",
        "without-1.ply",
    ]
    assert np.array_equal(read_ply(exports / "without-1.ply")["row"], np.flatnonzero(LABELS != 1))
    assert len(read_ply(exports / "only-1.ply")) == 120
    assert run("render out --outputs ids --size 32")[1].startswith("Wrote 8 files")


def test_objects_are_chosen_by_place_and_size(run, tmp_path):
    assert run("export out --point 0 0 0 --exact")[0] == run("export out --min-size 60 --exact")[0] == 0
    sizes = {path.name: len(read_ply(path)) for path in tmp_path.glob("out/exports/*")}
    assert sizes == {"only-2.ply": 50, "only-1-3.ply": 160}


def test_one_command_from_a_file_to_a_file(run, tmp_path):
    before = set(tmp_path.iterdir())
    status, out, _ = run("in.ply --preset paper --only objects --output things.spz")
    assert (status, out) == (0, f"Wrote {tmp_path / 'things.spz'}\n")
    assert set(tmp_path.iterdir()) - before == {tmp_path / "things.spz"}
    assert run("in.ply --preset paper --only objects --up minus-x")[0] == 0
    assert (tmp_path / "in-objects/exports/only-objects.ply").is_file()
    assert json.loads((tmp_path / "in-objects/objects.json").read_text())["up"] == [-1, 0, 0]


@pytest.mark.filterwarnings("default")
def test_a_warning_is_one_line(run):
    status, _, errors = run("export out --objects 1 --invert --fill")
    assert status == 0
    assert errors.splitlines()[1:] == ["Note: No surface fits around object 1, so nothing was filled there."]


@pytest.mark.parametrize(
    "line",
    [
        "loop",
        "loop/../in.ply",
        "in.ply --data loop",
        "in.ply --output-dir loop",
        "in.ply --output-dir loop/../x",
        "--load-config loop/config.yml",
        "export loop",
        "export out --source loop",
        "export out --output loop/a.ply",
        "render out --output-dir loop",
        "edit loop --undo",
        "evaluate out --masks loop",
    ],
)
def test_a_loop_of_links_gives_one_line(run, tmp_path, line):
    (tmp_path / "loop").symlink_to("loop")
    status, _, errors = run(line)
    assert status == 0 if ".." in line else (status == 1 and "loop" in errors.splitlines()[-1])


@pytest.mark.parametrize("module", ["tyro", "numpy._core._multiarray_umath", "datetime"])
def test_ctrl_c_during_the_imports_gives_one_line(run, module):
    code = f"""import signal, sys
class Finder:
    def find_spec(self, name, *_):
        if name == {module!r}:
            signal.raise_signal(signal.SIGINT)
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Finder())
from intrinsic_gs_ns.command import main
sys.exit(main())"""
    done = python(code, "in.ply")
    assert (done.returncode, done.stderr) == (130, "ns-segment-intrinsic: interrupted\n")


def test_the_demo_and_its_evaluation(run, tmp_path):
    assert run("demo")[0] == 0
    report = json.loads(run("evaluate demo-objects --json")[1])
    assert report["miou"] > 0.7
    assert report["rule"].startswith("pooled")
    np.save("one.npy", np.ones_like(load_labels("demo-objects")))
    assert json.loads(run("evaluate demo-objects --labels one.npy --json")[1])["miou"] < 0.1
    assert run("export demo-objects --objects 1 --time 0.25")[1].endswith("only-1-t0_25.ply\n")
    assert "toy_engine" in run("evaluate demo-objects")[1]


def test_the_viewer_gets_the_result_and_the_address(run, monkeypatch):
    calls = []
    monkeypatch.setattr(
        "intrinsic_gs_ns.viewer.serve",
        lambda r, **address: calls.append((r.folder.name, r.granularity, address)),
    )
    run("view out --granularity 1")
    run("in.ply --preset paper --viewer --port 8123")
    assert calls == [("out", 1, {}), ("in-objects", 0, {"port": 8123})]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("absent.ply", "absent.ply"),
        ("'\x1b[2Ja\nb.ply'", "b.ply"),
        ("--seed 1", "name one scene"),
        ("in.ply --load-config config.yml", "name one scene"),
        ("in.ply --preset best", "preset must be"),
        ("in.ply --granularity 7", "from -4 to 4"),
        ("in.ply --preset paper --resolution -1", "resolution must be"),
        ("in.ply --preset paper --no-merge --merge-groups 2", "no effect"),
        ("in.ply --port 8000", "need --viewer"),
        ("in.ply --output-dir in.ply", "cannot write"),
        ("view out --port 70000", "--port must be"),
        ("veiw out", "one of segment, demo, view"),
        ("out", "it is a result, not a scene"),
        ("export out --objects 1 --objects 2", "--objects is given twice"),
        ("export out --output a.obj", "name ends in"),
        ("export out --model x", "needs that"),
        ("export out --point 90 90 90", "no object at"),
        ("in.ply --output a.ply", "needs that"),
        ("in.ply --only subject --output in.ply", "in the way"),
        ("in.ply --only subject --output a", "must name a splat file"),
        ("in.ply --only subject --output in.ply/a.ply", "cannot write"),
        ("in.ply --up sideways", "up"),
        ("view .", "not a result folder"),
        ("export out --output in.ply", "in the way"),
        ("export out --source absent.ply", "absent.ply"),
        ("render out --time 0.5", "not 4D"),
        ("evaluate out", "--masks"),
        ("evaluate out --labels in.ply", "in.ply"),
    ],
)
def test_bad_input_gives_one_line_and_writes_nothing(run, tmp_path, line, cause):
    before = contents(tmp_path)
    status, out, errors = run(line)
    (message,) = [text for text in errors.splitlines() if not text.endswith("...")]
    assert (status, out) == (1, "")
    assert message.startswith("ns-segment-intrinsic: error:") and cause in message and message.isprintable()
    assert contents(tmp_path) == before


def test_settings_of_another_preset_are_refused(run):
    with pytest.raises(SystemExit) as stop:
        run("in.ply --hdbscan-min-samples 3")
    assert stop.value.code == 2


def test_a_disk_that_fills_up(run, tmp_path):
    pytest.importorskip("resource")
    run("in.ply --preset paper --output-dir out")
    before = contents(tmp_path)
    code = """import resource, sys
from intrinsic_gs_ns.command import main
resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))
sys.exit(main())"""
    done = python(code, "in.ply", "--preset", "paper", "--output-dir", "out")
    assert done.returncode == 1
    assert (
        done.stderr.splitlines()[-1]
        == f"ns-segment-intrinsic: error: cannot write {tmp_path / 'out'}: File too large"
    )
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "numba", "scipy", "torch", "viser"}),
        (["in.ply"], {"torch", "gsplat", "viser"}),
    ],
)
def test_heavy_modules_load_only_when_needed(run, arguments, unwanted):
    code = """import atexit, sys
from intrinsic_gs_ns.command import main
atexit.register(lambda: print(*sys.modules))
sys.exit(main())"""
    done = python(code, *arguments)
    assert done.returncode == 0
    assert not unwanted & set(done.stdout.splitlines()[-1].split())


def test_a_first_run_takes_later_kernels_from_a_second_process(tmp_path):
    (tmp_path / "numpy.py").write_text("raise SystemExit('a file in the working folder was run')")
    code = f"""import os, sys
from intrinsic_gs_ns.command import compiling, main
from intrinsic_gs_ns.graph.leiden import move_nodes, refine
from intrinsic_gs_ns.rendering import compositing, projection
os.chdir({str(tmp_path)!r})
compiling.subprocess.Popen.kill = lambda helper: None  # so that it finishes first
with compiling.compiling_ahead():
    compiling.event.start_event("numba:compile")
main(["demo"])
tiles = compositing.trace_tiles, compositing.weigh_tiles, compositing.blend_tiles, compositing.label_tiles
sys.exit(sum(len(k.stats.cache_misses) for k in (*tiles, projection._project, move_nodes, refine)))"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "NUMBA_NUM_THREADS": "2"}
    assert python(code, env=environment).returncode == 0


def test_only_a_run_that_compiles_says_so(tmp_path):
    (tmp_path / "kernels.py").write_text(
        "from intrinsic_gs_ns.threads import kernel\n@kernel\ndef one(): return 1"
    )
    code = """from intrinsic_gs_ns.command.terminal import progress
from intrinsic_gs_ns.threads import map_threads
from kernels import one
with progress():
    map_threads(lambda _: one(), range(2))"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (python(code, cwd=tmp_path, env=environment, check=True).stderr for _ in range(2))
    assert (first.count("Compiling"), second.count("Compiling")) == (1, 0)
