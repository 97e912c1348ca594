"""Scores against plain formulas over rendered images."""

from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from PIL import Image
from small_results import LABELS, camera, memory_result, rows_of

from intrinsic_gs_ns import DEMO, InputError, evaluate, read_scene
from intrinsic_gs_ns.evaluation import evaluate_labels
from intrinsic_gs_ns.evaluation.masks import Masks, MaskView
from intrinsic_gs_ns.evaluation.tally import Tally
from intrinsic_gs_ns.rendering import open_frame
from intrinsic_gs_ns.result.edits import Delete, Merge

# From the side, object 1 hides object 2.
CAMERAS = (
    camera("train", splits=("train",)),
    camera("unscored", time=0.5),
    camera("front", time=1.0),
    camera("side", position=(-7, -0.6, 0), time=0.0),
)


@pytest.fixture(scope="module")
def result():
    return memory_result(moving=True, cameras=CAMERAS)


def label_maps(result, rows=None):
    labels = LABELS if rows is None else LABELS[rows]
    return np.array([open_frame(result.scene.at(c.time, rows), c).label_map(labels) for c in CAMERAS[2:]])


def write(folder, images, names=("front", "side")):
    folder.mkdir(parents=True, exist_ok=True)
    for name, image in zip(names, images, strict=False):
        Image.fromarray(image).save(folder / f"{name}.png")
    return folder


def benchmark(tmp_path, masks, target=""):
    """Numbered by position in the test list, which here starts at 1."""
    write(tmp_path / "scene/gt_masks" / target, masks, ["00001", "00002"])
    return tmp_path / "scene"


def iou(drawn, true, axis=None):
    return np.mean((drawn & true).sum(axis) / (drawn | true).sum(axis))


def test_the_suites_reference_score(shared):
    labels = np.load(shared / "suite/demo_reference_labels.npy")
    report = evaluate_labels(read_scene(DEMO), labels, DEMO)
    assert [s.iou for s in report.objects] == pytest.approx(
        [0.884, 0.944, 0.968, 0.979, 0.967, 0.097], abs=2e-3
    )
    assert report.miou == pytest.approx(0.806, abs=1e-3)
    assert report.objects[0].name == "toy_engine"


@pytest.mark.parametrize("encoding", ["8 bits", "16 bits", "grey as RGB", "colours", "twice the size"])
def test_instance_images_as_tools_save_them(result, tmp_path, encoding):
    truth = label_maps(result).astype(np.uint8)
    if encoding == "twice the size":
        truth = truth.repeat(2, axis=1).repeat(2, axis=2)
    images = {
        "16 bits": truth.astype(np.uint16) * 1000,
        "grey as RGB": np.stack([truth] * 3, axis=-1),
        "colours": np.stack([truth * 50, truth % 2, 0 * truth], axis=-1),
    }.get(encoding, truth)
    report = evaluate(result, write(tmp_path, images))
    assert [score.labels for score in report.objects] == [(1,), (2,), (3,), (4,)]
    assert report.miou > 0.55 if encoding == "twice the size" else report.miou == report.macc == 1


def test_masks_of_distorted_photographs(tmp_path):
    lens = camera(distortion=(-1.0, 0, 0, 0))
    result = memory_result(cameras=(lens,))
    ids = open_frame(result.scene.gaussians, lens).label_map(LABELS).astype(np.uint8)
    centres = np.mgrid[:48, :64][::-1].reshape(2, -1).T + 0.5
    sources = cv2.undistortPoints(centres, lens.intrinsics, np.array(lens.distortion), P=lens.intrinsics)
    x, y = sources.reshape(48, 64, 2).astype(int).clip(0, [63, 47]).transpose(2, 0, 1)
    folder = write(tmp_path, [ids[y, x]])
    assert evaluate(result, folder).objects[0].iou > 0.9
    assert evaluate(memory_result(), folder).objects[0].iou < 0.8


def test_the_three_rules_of_mask_benchmark(result, tmp_path):
    drawn = label_maps(result) == 2
    alone = label_maps(result, np.flatnonzero(LABELS == 2)) == 2
    true = np.array([np.roll(drawn[0], 1, axis=1), alone[1]])
    reports = {
        rule: evaluate(result, benchmark(tmp_path, true), rule=rule)
        for rule in ("pooled", "per-frame", "alone")
    }
    expected = [iou(drawn, true), iou(drawn, true, (1, 2)), iou(alone, true, (1, 2))]
    assert len(set(expected)) == 3
    assert [report.miou for report in reports.values()] == pytest.approx(expected)
    assert reports["pooled"].macc == pytest.approx(np.mean(drawn == true))
    assert reports["alone"].macc == pytest.approx(np.mean(alone == true))
    assert all(report.rule.startswith(rule) and report.views == 2 for rule, report in reports.items())


def test_greedy_union_chosen_segments_and_edits(result, tmp_path):
    maps = label_maps(result)
    true = np.isin(maps, [1, 3])
    folder = benchmark(tmp_path, true.astype(np.uint8))
    (score,) = evaluate(result, folder).objects
    assert (score.labels, score.greedy_iou) == ((1,), 1)
    assert score.iou == pytest.approx(iou(maps == 1, true))
    assert evaluate(result, folder, objects=[1, 3]).miou == 1
    assert evaluate(result.with_edits([Merge(rows_of(1, 3))]), folder).miou > 0.97
    uncovered = label_maps(result, np.flatnonzero(LABELS != 1)) == 3
    assert evaluate(result.with_edits([Delete(rows_of(1))]), folder).miou == pytest.approx(
        iou(uncovered, true)
    )


def test_label_0_is_never_an_objects_segment(result, tmp_path):
    folder = benchmark(tmp_path, label_maps(result) == 0)
    assert [(s.labels, s.iou, s.greedy_iou) for s in evaluate(result, folder).objects] == [((), 0, 0)]


def test_subfolders_are_matched_one_to_one(result, tmp_path):
    maps = label_maps(result)
    benchmark(tmp_path, maps == 1, "exact")
    report = evaluate(result, benchmark(tmp_path, np.isin(maps, [1, 2]), "loose"))
    assert [(score.name, score.labels) for score in report.objects] == [("exact", (1,)), ("loose", (2,))]


def test_masks_that_do_not_fit_are_refused_not_skipped(result, tmp_path):
    masks = label_maps(result).astype(np.uint8)
    cases = {
        "has no camera": write(tmp_path / "a", masks, ["front", "back"]),
        "but its camera is 64 x 48": write(tmp_path / "b", masks[:, :30]),
        "show no object": write(tmp_path / "c", 0 * masks),
        "no PNG masks": write(tmp_path / "d", []),
        "among the 3 test views": write(tmp_path / "e/gt_masks", masks, ["00003"]),
        "not a folder": tmp_path / "absent",
        "--masks": None,
    }
    for message, folder in cases.items():
        with pytest.raises(InputError, match=message):
            evaluate(result, folder)
    good = write(tmp_path / "good", masks)
    with pytest.raises(InputError, match="one target"):
        evaluate(result, good, objects=[1])
    with pytest.raises(InputError, match="220 integers"):
        evaluate(result, good, labels=LABELS[1:])
    with pytest.raises(InputError, match="no cameras"):
        evaluate(replace(result, scene=replace(result.scene, cameras=())), good)


def test_each_rule_picks_the_segment_that_it_scores_best():
    """Segment 1 is the object in one large view, and segment 2 in two small ones."""
    maps = [np.full((1, 90), 1), np.full((1, 5), 2), np.full((1, 5), 2)]
    views = tuple(MaskView(camera("view").resized(ids.size, 1), {None: None}) for ids in maps)
    tally = Tally(np.array([1, 2]), Masks(views, {}))
    for index, ids in enumerate(maps):
        tally.add(index, SimpleNamespace(label_map=lambda _, ids=ids: ids), {1: ids > 0})
    (pooled,), (per_frame,) = tally.scores(pool=True), tally.scores(pool=False)
    assert (pooled.labels, pooled.iou, per_frame.labels, per_frame.iou) == ((1,), 0.9, (2,), 2 / 3)


def test_a_rigs_masks_may_lie_in_a_folder_for_each_camera(tmp_path):
    cameras = (replace(CAMERAS[2], name="cam0_001"), replace(CAMERAS[3], name="cam1_001"))
    result = memory_result(moving=True, cameras=cameras)
    for index, ids in enumerate(label_maps(result).astype(np.uint8)):
        write(tmp_path / f"cam{index}", [ids], ["001"])
    report = evaluate(result, tmp_path)
    assert (report.views, report.miou) == (2, 1)
