import sys
from dataclasses import fields, replace

import cv2
import numpy as np
import pytest
from graph_samples import dense, same_partition
from paper_scenes import Swaying, front_camera, sheet, varied_gaussians, varied_motion

from intrinsic_gs_ns.errors import InputError
from intrinsic_gs_ns.evaluation import evaluate_labels
from intrinsic_gs_ns.journal import Journal
from intrinsic_gs_ns.methods.grouping import KINDS
from intrinsic_gs_ns.methods.paper.graph import affinity_graph
from intrinsic_gs_ns.methods.paper.pipeline import group
from intrinsic_gs_ns.methods.paper.settings import PaperSettings
from intrinsic_gs_ns.readers import DEMO, read_scene
from intrinsic_gs_ns.scene import Scene

EXTRAS = {"leidenalg": "leidenalg", "spectral": "sklearn.cluster", "hdbscan": "sklearn.cluster"}


def run(scene, *, seed=0, journal=None, **settings):
    return group(scene, PaperSettings(**settings), seed=seed, device="cpu", journal=journal or Journal())


def objects(grouping):
    return np.where(grouping.leaf_of_row < 0, 0, grouping.hierarchy.cut(0)[grouping.leaf_of_row] + 1)


def plain_sheet(**fields):
    """A sheet larger than its view, with nothing to cut it by, and which of its rows lie on the right."""
    gaussians = sheet(80, 50, left=-1.975)
    return Scene(gaussians, (front_camera(**fields),)), gaussians.means[:, 0] > 0


def cross_weight(scene, right, **settings):
    """The mean weight of the edges that cross the sheet's middle, in view."""
    rows, graph = affinity_graph(
        scene, scene.cameras, PaperSettings(**settings), device="cpu", journal=Journal()
    )
    pairs, weights = graph.edges()
    ends = rows[pairs]
    central = np.abs(scene.gaussians.means[ends[:, 0], 1]) < 0.5
    return weights[central & (right[ends[:, 0]] != right[ends[:, 1]])].mean()


def test_geometry_parts_two_colours():
    scene, right = plain_sheet()
    scene.gaussians.sh_dc[right] = 1.5
    assert same_partition(objects(run(scene, boundary=False, resolution=0.005)), right)
    assert len(set(objects(run(scene, boundary=False, geometry=False, resolution=0.005)))) == 1


def test_motion_parts_identical_halves_that_move_apart():
    scene, right = plain_sheet()
    swings = np.where(right, 0.3, -0.3)[:, None] * [1, 0, 0]
    scene = replace(scene, motion=Swaying(swings, np.ones(len(right)), np.full((len(right), 4), 0.3)))
    assert same_partition(objects(run(scene, boundary=False, resolution=0.005)), right)
    assert len(set(objects(run(scene, boundary=False, motion=False, resolution=0.005)))) == 1


def test_an_edge_in_the_photograph_weakens_what_crosses_it(tmp_path):
    photo = np.zeros((64, 96), np.uint8)
    cv2.imwrite(str(tmp_path / "blank.png"), photo)
    photo[:, 48:] = 255
    cv2.imwrite(str(tmp_path / "step.png"), photo)
    blank, step = (plain_sheet(photo=tmp_path / name) for name in ("blank.png", "step.png"))
    assert cross_weight(*blank, boundary_depth_weight=0) == pytest.approx(1 / (1 + np.exp(-2)), abs=1e-3)
    assert cross_weight(*step, boundary_depth_weight=0) == pytest.approx(0.5, abs=1e-3)
    assert cross_weight(*step, boundary=False) == pytest.approx(1, abs=1e-3)


def test_a_step_in_depth_weakens_what_crosses_it():
    scene, right = plain_sheet()
    settings = {"boundary_colour_weight": 0, "boundary_percentile": 99}
    scene.gaussians.means[right, 2] = 0.06
    assert cross_weight(scene, right, **settings) < 0.5
    assert cross_weight(scene, scene.gaussians.means[:, 0] > 0.6, **settings) > 0.8


def test_edge_maps_cut_where_nothing_else_would(tmp_path):
    gaussians = sheet(40, 20, left=-0.975)
    scene = Scene(gaussians, (front_camera("a.b"),))
    edges = np.zeros((128, 192), np.uint8)
    edges[:, 122] = 255  # x = 0.4
    cv2.imwrite(str(tmp_path / "a.b.png"), edges)
    settings = {"boundary_depth_weight": 0, "boundary_colour_weight": 9, "boundary_percentile": 100}
    x = gaussians.means[:, 0]
    clear = np.abs(x - 0.4) > 0.06
    assert same_partition(objects(run(scene, edge_maps=str(tmp_path), **settings))[clear], x[clear] > 0.4)
    assert len(set(objects(run(scene, **settings))[np.abs(gaussians.means).max(axis=1) < 0.45])) == 1


def test_edge_maps_that_cannot_be_used_are_refused(tmp_path):
    scene, _ = plain_sheet()
    with pytest.raises(InputError, match=r"no edge map front\.png"):
        run(scene, edge_maps=tmp_path)
    (tmp_path / "front.png").write_text("not an image")
    with pytest.raises(InputError, match=r"front\.png"):
        run(scene, edge_maps=tmp_path)
    with pytest.raises(InputError, match="cameras"):
        run(replace(scene, cameras=()), edge_maps=tmp_path)
    with pytest.raises(InputError, match="switched off"):
        run(scene, edge_maps=tmp_path, boundary=False)


def test_the_merge_rejoins_two_ends_that_move_as_one():
    gaussians = sheet(30, 10)
    part = np.arange(300) // 100
    gaussians.means[:, 0] += part - 0.75
    swings = (part != 1)[:, None] * [0, 0.2, 0]
    # The views show one end or the other, as when a body turns.
    cameras = tuple(front_camera(x=x, time=time) for x, time in [(-1.5, 0.0), (1.5, 0.3), (-1.4, 0.6)])
    scene = Scene(gaussians, cameras, Swaying(swings, np.ones(300), np.full((300, 4), 0.3)))
    assert same_partition(objects(run(scene, boundary=False, merge=False)), part)
    merged = run(scene, boundary=False)
    assert same_partition(objects(merged), part == 1)
    assert same_partition(merged.hierarchy.cut(-1)[merged.leaf_of_row], part)
    assert np.array_equal(merged.moving[objects(merged) - 1], part != 1)

    trembling = replace(scene, motion=replace(scene.motion, swings=swings * 1e-3))
    assert same_partition(objects(run(trembling, boundary=False)), part)


@pytest.fixture(scope="module")
def stripes():
    """Stripes of three colours, too faintly parted for Leiden at a low resolution."""
    gaussians = sheet(90, 30)
    stripe = np.digitize(np.arange(2700) // 30, [20, 55])
    gaussians.sh_dc[:] = 1.2 * stripe[:, None]
    return Scene(gaussians), stripe


def test_spectral_makes_as_many_clusters_as_asked(stripes):
    pytest.importorskip("sklearn")
    scene, stripe = stripes
    settings = {"boundary": False, "resolution": 1e-6, "spectral_dimensions": 3}
    assert same_partition(objects(run(scene, solver="spectral", **settings)), stripe)
    assert len(set(objects(run(scene, **settings)))) == 1


def test_hdbscan_finds_the_count_by_density(stripes):
    pytest.importorskip("sklearn")
    scene, stripe = stripes
    settings = {"boundary": False, "resolution": 1e-6, "spectral_dimensions": 3, "solver": "hdbscan"}
    assert same_partition(objects(run(scene, hdbscan_min_share=0.2, **settings)), stripe)
    assert len(set(objects(run(scene, hdbscan_min_share=0.3, **settings)))) == 2


def test_leidenalg_gives_the_labels_of_that_library():
    leidenalg, igraph = pytest.importorskip("leidenalg"), pytest.importorskip("igraph")
    scene = Scene(varied_gaussians(400, np.random.default_rng(0)))
    settings = {"boundary": False, "resolution": 3.0}
    rows, graph = affinity_graph(scene, (), PaperSettings(**settings), device="cpu", journal=Journal())
    library_graph = igraph.Graph.Weighted_Adjacency(dense(graph).tolist(), mode="undirected")
    expected = leidenalg.find_partition(
        library_graph,
        leidenalg.RBConfigurationVertexPartition,
        weights="weight",
        resolution_parameter=3,
        seed=5,
    ).membership
    assert same_partition(run(scene, seed=5, solver="leidenalg", **settings).leaf_of_row[rows], expected)
    assert not same_partition(run(scene, seed=5, **settings).leaf_of_row[rows], expected)


@pytest.mark.parametrize("solver", EXTRAS)
def test_a_missing_extra_is_named_before_any_work(solver, monkeypatch):
    monkeypatch.setitem(sys.modules, EXTRAS[solver], None)
    with pytest.raises(InputError, match=r"needs the extra (leidenalg|sklearn)"):
        run(plain_sheet()[0], solver=solver, journal=Journal(pytest.fail))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("solver", ["leiden", *EXTRAS])
@pytest.mark.parametrize("count", [1, 2, 3, 20])
@pytest.mark.parametrize("moves", [False, True])
def test_tiny_scenes_work(solver, count, moves):
    pytest.importorskip(EXTRAS.get(solver, "numpy"))
    random = np.random.default_rng(count)
    scene = Scene(varied_gaussians(count, random), motion=varied_motion(count, random) if moves else None)
    grouping = run(scene, solver=solver, boundary_views=2, time_steps=4)
    assert np.array_equal(np.unique(grouping.leaf_of_row), np.arange(grouping.hierarchy.leaf_count))
    assert np.abs(grouping.margins).max() <= 1
    assert KINDS.index("object") in grouping.kinds[grouping.hierarchy.cut(0)]


def test_faint_and_unusable_rows_stay_unassigned():
    gaussians = varied_gaussians(200, np.random.default_rng(0))
    gaussians.opacity_logits[:3], gaussians.means[3] = [-3, -2.9, np.inf], np.nan
    assert np.flatnonzero(run(Scene(gaussians)).leaf_of_row < 0).tolist() == [0, 3]
    with pytest.raises(InputError, match="min_opacity"):
        run(Scene(gaussians), min_opacity=1)


def test_a_far_origin_changes_nothing():
    near = varied_gaussians(500, np.random.default_rng(0))
    far = replace(near, means=near.means + np.full(3, 4e6))
    assert same_partition(*(run(Scene(g), boundary=False, resolution=1).leaf_of_row for g in (near, far)))


def test_notes_say_what_stood_in():
    scene, _ = plain_sheet()
    for changed, word in [(scene, "photograph"), (replace(scene, cameras=()), "virtual")]:
        journal = Journal()
        run(changed, journal=journal, boundary_views=2)
        assert len(journal.notes) == 1 and word in journal.notes[0]


@pytest.mark.parametrize(
    "field", [f for f in fields(PaperSettings) if f.type in (int, float)], ids=lambda f: f.name
)
def test_options_out_of_range_are_named(field):
    for value in (-1e4, float("nan"), float("inf"), "3", *([2.5] if field.type is int else [])):
        with pytest.raises(InputError, match=field.name):
            PaperSettings(**{field.name: value})


def test_the_demo_repeats_from_a_seed_and_finds_its_toys():
    scene = read_scene(DEMO)
    first, again = (run(scene, boundary=False, motion=False, time_steps=4, merge=False) for _ in range(2))
    assert np.array_equal(first.leaf_of_row, again.leaf_of_row)
    assert evaluate_labels(scene, objects(first), DEMO / "instances").miou > 0.65
