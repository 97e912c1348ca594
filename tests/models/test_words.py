"""The real model on the demo's toys, which are found by the demo's masks."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from intrinsic_gs_ns import DEMO, InputError, find, load_result, name_objects, segment
from intrinsic_gs_ns.command import main
from intrinsic_gs_ns.models import DEFAULT_MODEL, is_downloaded, matching_ids
from intrinsic_gs_ns.models.embeddings import Embeddings
from intrinsic_gs_ns.models.encoder import Encoder
from intrinsic_gs_ns.rendering import open_frame

pytest.importorskip("transformers")
TOYS = {"toy train": 1, "ball": 2, "vase": 3, "book": 4, "cup": 6}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    result = segment(DEMO, output_dir=tmp_path_factory.mktemp("words") / "demo")
    find(result, "ball")
    return result


@pytest.fixture(scope="module")
def ids(demo):
    """The segment that draws most of each toy."""
    ours, true = [], []
    for camera in demo.scene.views("test"):
        mask = np.array(Image.open(DEMO / "instances" / f"{camera.name}.png"))
        frame = open_frame(demo.scene.at(camera.time), camera.resized(*mask.shape[::-1]), demo.scene.rules)
        ours.append(frame.label_map(demo.labels))
        true.append(mask)
    return {toy: int(np.bincount(np.array(ours)[np.array(true) == id]).argmax()) for toy, id in TOYS.items()}


@pytest.fixture
def folder(demo, tmp_path):
    return shutil.copytree(demo.folder, tmp_path / "copy")


@pytest.fixture
def pictures(monkeypatch):
    """The pictures that the model is shown."""
    seen, embed = [], Encoder.images
    monkeypatch.setattr(Encoder, "images", lambda self, images: seen.extend(images) or embed(self, images))
    return seen


@pytest.mark.parametrize("toy", TOYS)
def test_each_toy_is_the_first_hit(demo, ids, toy):
    matches = find(demo, toy)
    assert matches[0].id == ids[toy]
    scores = [match.score for match in matches]
    assert scores == sorted(scores, reverse=True)
    assert 0.5 <= scores[-1] <= scores[0] <= 1


@pytest.mark.parametrize("text", ["  The BALL ", "all the balls"])
def test_a_query_as_people_type_it(demo, ids, text):
    assert matching_ids(demo, text)[0] == ids["ball"]


@pytest.mark.parametrize("text", ["giraffe", "bicycle", "armchair", "guitar", "giraffe " * 200])
def test_what_is_not_there_matches_nothing(demo, text):
    assert find(demo, text) == []
    with pytest.raises(InputError, match="nothing matches"):
        matching_ids(demo, text)


def test_only_what_an_edit_changed_is_embedded_again(folder, ids, pictures):
    result = load_result(folder)
    assert find(result.rename([ids["ball"]], "mine").delete([ids["book"]]), "ball")[0].name == "mine"
    assert len(pictures) == 0
    find(result.merge([ids["cup"], ids["vase"]]).save(), "ball")
    find(load_result(folder), "ball")
    assert len(pictures) == 2


def test_another_result_does_not_embed_the_rivals_again(folder, ids, monkeypatch):
    seen, embed = [], Encoder.texts
    monkeypatch.setattr(Encoder, "texts", lambda self, texts: seen.extend(texts) or embed(self, texts))
    shutil.rmtree(folder / "cache")
    assert find(load_result(folder), "ball")[0].id == ids["ball"]
    assert seen == ["ball"]


def test_a_result_without_a_folder_keeps_them_in_memory(demo, ids, pictures):
    assert find(replace(demo, folder=None, stored=None), "vase")[0].id == ids["vase"]
    assert len(pictures) == 0


def test_names_are_marked_spare_the_users_and_can_be_undone(folder, ids, capsys):
    before = load_result(folder).rename([ids["ball"]], "vase").save()
    assert main(["name", str(folder)]) == 0
    named = load_result(folder)
    assert (named.object(ids["ball"]).name, named.object(ids["ball"]).named_by) == ("vase", "user")
    assert (named.object(ids["vase"]).name, named.object(ids["vase"]).named_by) == ("vase 1", "model")
    assert all(entry.named_by is None for entry in named.objects if entry.kind != "object")
    assert np.array_equal(named.labels, before.labels)
    assert "model-labelled" in capsys.readouterr().out
    assert named.undo().objects == before.objects


def test_a_vocabulary_names_only_what_fits_it(demo, ids):
    named = name_objects(demo, ["Toy Train", "giraffe"])
    names = {entry.id: entry.name for entry in named.objects if entry.named_by}
    assert names[ids["toy train"]].startswith("Toy Train")
    assert not {ids["ball"], ids["vase"]} & names.keys()


def test_the_command_lists_matches(demo, ids, capsys):
    assert main(["find", str(demo.folder), "ball", "--json"]) == 0
    first = json.loads(capsys.readouterr().out)[0]
    assert (first["id"], list(first)) == (ids["ball"], ["id", "name", "score"])
    assert main(["find", str(demo.folder), "giraffe"]) == 0
    assert "Nothing matches" in capsys.readouterr().out


def test_a_model_can_be_a_folder(demo, ids, tmp_path):
    from huggingface_hub import try_to_load_from_cache

    assert is_downloaded()
    assert not is_downloaded("nobody/no-such-model")
    snapshot = try_to_load_from_cache(DEFAULT_MODEL, "config.json").removesuffix("config.json")
    assert np.allclose(
        Encoder(snapshot, "cpu").texts(["ball"]), Encoder(DEFAULT_MODEL, "cpu").texts(["ball"])
    )


def test_a_folder_that_is_no_model_gets_one_line_and_its_code_is_not_run(demo, tmp_path, capsys):
    (tmp_path / "code.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    auto_map = {"AutoConfig": "code.Config", "AutoModel": "code.Model"}
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": auto_map}))
    assert main(["find", str(demo.folder), "ball", "--model", str(tmp_path)]) == 1
    assert "cannot load the model" in capsys.readouterr().err.splitlines()[-1]
    assert not (tmp_path / "ran").exists()


def test_importing_the_package_needs_no_torch():
    code = "import sys, intrinsic_gs_ns.models as m; m.is_downloaded(); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_background_does_not_match_a_toy_that_fills_its_surroundings(demo, ids, monkeypatch):
    embed = Embeddings.of_objects

    def beside_the_toy(self, wanted):
        embeddings = embed(self, wanted)
        embeddings[:, 1] = embed(self, [ids["toy train"]])[0, 1]
        return embeddings

    monkeypatch.setattr(Embeddings, "of_objects", beside_the_toy)
    assert {demo.object(match.id).kind for match in find(demo, "toy train")} == {"object"}


def test_the_command_says_nothing_as_it_exits(demo):
    command = [sys.executable, "-m", "intrinsic_gs_ns", "find", str(demo.folder), "ball"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stderr.splitlines() == [f"load {DEFAULT_MODEL} ..."]
