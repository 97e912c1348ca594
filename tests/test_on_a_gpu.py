"""Whole jobs on a real GPU. Each must give what the CPU gives."""

import numpy as np
import pytest
import torch
from PIL import Image
from pretend_gpu import needs_gpu
from toy_scenes import ious, table_top

from intrinsic_gs_ns import DEMO, Result, evaluate, segment, to_splats
from intrinsic_gs_ns.command import main
from intrinsic_gs_ns.models.encoder import Encoder

pytestmark = needs_gpu


@pytest.fixture(scope="module")
def demo() -> Result:
    return segment(DEMO, device="cpu")


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_the_moving_demo_is_segmented_as_well_and_the_same_each_time(preset):
    cpu, one, two = (segment(DEMO, preset=preset, device=device) for device in ("cpu", "cuda", "cuda"))
    assert np.array_equal(one.labels, two.labels)
    assert evaluate(one, device="cpu").miou > evaluate(cpu, device="cpu").miou - 0.03


@pytest.mark.parametrize("rule", ["pooled", "alone"])
def test_scores_are_the_same(demo, rule):
    cpu, cuda = (evaluate(demo, rule=rule, device=device).miou for device in ("cpu", "cuda"))
    assert cuda == pytest.approx(cpu, abs=0.002)


def test_a_trainers_tensors_go_in_and_come_out():
    scene, truth = table_top()
    splats = torch.nn.ParameterDict(to_splats(segment(scene, device="cpu"), exact=True, device="cuda"))
    result = segment(splats, device="cuda")
    assert ious(result.labels, truth).min() > 0.75
    chosen = to_splats(result, [1], exact=True, device="cuda")["means"]
    assert torch.equal(chosen, splats["means"][torch.tensor(result.labels == 1)])


def test_the_command_renders_the_same_pictures(demo, tmp_path):
    demo.save(tmp_path / "result")
    for device in ("cpu", "cuda"):
        assert (
            main(
                [
                    "render",
                    str(tmp_path / "result"),
                    "--output-dir",
                    str(tmp_path / device),
                    "--device",
                    device,
                ]
            )
            == 0
        )
    pictures = sorted((tmp_path / "cpu").rglob("*.png"))
    assert pictures
    for picture in pictures:
        cpu, cuda = (
            np.array(Image.open(tmp_path / device / picture.relative_to(tmp_path / "cpu")), int)
            for device in ("cpu", "cuda")
        )
        assert np.mean(np.abs(cpu - cuda) > 3) < 0.005


def test_a_model_embeds_the_same(tmp_path):
    """With random weights, since a machine with a GPU may reach no hub."""
    transformers = pytest.importorskip("transformers")
    torch.manual_seed(0)
    small = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.SiglipConfig(text_config=small, vision_config=small)
    transformers.SiglipModel(config).save_pretrained(tmp_path)
    words = {word: index for index, word in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "red", "ball"])}
    tokenizer = transformers.BertTokenizer(words, model_input_names=["input_ids"])
    transformers.SiglipProcessor(transformers.SiglipImageProcessor(), tokenizer).save_pretrained(tmp_path)

    pictures = np.random.default_rng(0).integers(0, 256, (3, 4, 4, 3), np.uint8).repeat(56, 1).repeat(56, 2)
    cpu, cuda = (Encoder(str(tmp_path), device) for device in ("cpu", "cuda"))
    # A CPU may work in bfloat16.
    assert np.allclose(cuda.images(list(pictures)), cpu.images(list(pictures)), atol=0.02)
    assert np.allclose(cuda.texts(["red ball", "ball"]), cpu.texts(["red ball", "ball"]), atol=0.02)
