"""`--match`, with the real model on the demo."""

import numpy as np
import pytest
from PIL import Image
from small_results import read_ply

from intrinsic_gs_ns import DEMO, load_result, matching_ids, segment
from intrinsic_gs_ns.command import main

pytest.importorskip("transformers")


def test_words_choose_what_is_exported_drawn_and_deleted(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    result = segment(DEMO, output_dir="demo")
    vases = matching_ids(result, "vase")
    is_vase = np.isin(result.labels, vases)
    assert main(["export", "demo", "--match", "vase", "--invert"]) == 0
    assert len(read_ply("demo/exports/without-vase-t0_5.ply")) == np.count_nonzero(~is_vase)
    assert main(["render", "demo", "--match", "vase", "--orbit", "1", "--output-dir", "views"]) == 0
    assert np.unique(Image.open("views/ids/00000.png")).tolist() == [0, *sorted(vases)]
    assert main(["edit", "demo", "--match", "vase", "--delete"]) == 0
    assert np.array_equal(load_result("demo").edited.deleted, is_vase)
    assert main(["export", "demo", "--match", "giraffe"]) == 1
    assert "nothing matches" in capsys.readouterr().err
