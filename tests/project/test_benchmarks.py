"""The accuracy benchmarks, on the demo and on a miniature of Mask-Benchmark."""

import importlib
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from small_results import LABELS, camera, memory_result

from intrinsic_gs_ns import DEMO, PaperSettings, evaluate, read_scene, segment
from intrinsic_gs_ns.rendering import open_frame
from intrinsic_gs_ns.result.edits import Merge, Rows


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).resolve().parents[2] / "benchmarks")
    return importlib.import_module


def table(text):
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines() if line[:1] == "|"]
    return [dict(zip(rows[0], row, strict=True)) for row in rows[2:]]


def test_the_table_agrees_with_evaluate(script, tmp_path, capsys):
    for part in ("model", "data"):
        shutil.copytree(DEMO, tmp_path / "toys" / part)
    script("accuracy").main(tmp_path, "paper", 1, set=("merge=false", "motion=false", "boundary=false"))
    result = segment(DEMO, preset=PaperSettings(merge=False, motion=False, boundary=False))
    report, row = evaluate(result), table(capsys.readouterr().out)[0]
    assert float(row["mIoU"]) == pytest.approx(report.miou, abs=1e-3)
    assert float(row["Moving"]) == pytest.approx(np.mean([s.iou for s in report.objects[:2]]), abs=1e-3)
    assert int(row["Segments"]) == len(result.objects)


def test_best_node_and_alone(script, tmp_path):
    """Object 1 hides object 2 from the side, and is in two halves at granularity -4."""
    result = memory_result(cameras=(camera("front"), camera("side", position=(-7, -0.6, 0))))
    (tmp_path / "instances").mkdir()
    (tmp_path / "objects.json").write_text('{"labels": "exact", "objects": []}')
    for view in result.scene.cameras:
        ids = open_frame(result.scene.gaussians, view).label_map(LABELS)
        Image.fromarray(ids.astype(np.uint8)).save(tmp_path / f"instances/{view.name}.png")
    truth = script("accuracy_measures").Truth(result.scene, tmp_path)
    halves, hidden, *_ = truth.measure(result.at(-4))
    assert halves.iou < 0.9 and halves.best_node == 1
    assert hidden.iou == 1 and hidden.alone > 0.95
    joined = result.with_edits([Merge(Rows.of(np.isin(LABELS, [2, 3])))])
    assert truth.measure(joined)[1].alone < 0.6


def test_margin_auc(script):
    measures = script("accuracy_measures")
    pairs = [(0.1, -1), (0.4, 0.5), (0.6, 0.5), (0.9, 1), (0, None)]
    assert measures.margin_auc([measures.Measured(1, "", False, iou, m, 1, 1) for iou, m in pairs]) == 3.5 / 4


def test_a_transformed_scene_gives_the_same_pictures(script):
    scene = memory_result(moving=True).scene
    moved = script("accuracy").transformed(scene, seed=1)
    before, after = (open_frame(s.at(0.8), s.cameras[0]).colour() for s in (scene, moved))
    assert np.abs(before - after).max() < 5e-3
    assert not np.allclose(moved.gaussians.means, scene.gaussians.means, atol=1)


def test_mask_benchmark(script, tmp_path, capsys, monkeypatch):
    benchmark, settings = script("mask_benchmark"), PaperSettings(merge=False, motion=False, boundary=False)
    monkeypatch.setitem(benchmark.CONFIGURATIONS, "Neu3D-Mask", {"quick": settings})
    shutil.copytree(DEMO, tmp_path / "models/toys")
    masks = tmp_path / "masks/Neu3D-Mask/toys/gt_masks"
    masks.mkdir(parents=True)
    for position, view in list(enumerate(read_scene(DEMO).views("test")))[1::3]:
        ball = np.asarray(Image.open(DEMO / f"instances/{view.name}.png")) == 2
        Image.fromarray(ball).save(masks / f"{position:05d}.png")
    benchmark.main(tmp_path / "models", tmp_path / "masks")
    row, result = table(capsys.readouterr().out)[0], segment(DEMO, preset=settings)
    assert float(row["Pooled mIoU"]) > 0.8
    for column, rule in [("Pooled mIoU", "pooled"), ("Per-frame mIoU", "per-frame")]:
        assert row[column] == f"{evaluate(result, masks.parent, rule=rule).miou:.3f}"
