"""A new nerfstudio run that holds only some of a run's Gaussians."""

import io
import re
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from ..errors import InputError, needing_extra
from ..files.checkpoint import read_tensors
from ..files.config import read_config
from ..files.faults import reading
from ..files.staging import files_in, refuse_overwriting, staged
from ..readers.datasets import Trainer, find_dataset
from ..readers.runs.splatfacto import MODELS, run_folder
from ..scene import Scene
from .names import safe_name

_TRANSFORMS = "dataparser_transforms.json"
_PER_GAUSSIAN = re.compile(
    r".*_model\.(module\.)?(gauss_params\.\w+|means|quats|scales|opacities|features_(dc|rest))"
)
_STRING, _NULL = "tag:yaml.org,2002:str", "tag:yaml.org,2002:null"


def write_run(scene: Scene, rows: np.ndarray, folder: Path) -> list[Path]:
    """Write `folder/EXPERIMENT/METHOD/selection`, which `ns-viewer` and `ns-render` open from anywhere."""
    source = scene.source
    if source is None or source.format != "splatfacto":
        raise InputError("the scene is not a nerfstudio run, so it cannot be written as one")
    checkpoint = source.files[0]
    old = run_folder(checkpoint)
    config_file = source.path if source.path.suffix.lower() in (".yml", ".yaml") else old / "config.yml"
    config = read_config(config_file)
    with reading(config_file):
        method, manager = str(config["method_name"]), config["pipeline"]["datamanager"]
        if not re.fullmatch(r"\w[\w.-]*", method):
            raise InputError(f"its method name {method!r} cannot name a folder")
        trainer = Trainer("nerfstudio", dict(manager.get("dataparser", {})), old)
        data = source.data or find_dataset(
            str(manager.get("data") or trainer.options.get("data") or ""), trainer
        )
        run = Path(safe_name(str(config.get("experiment_name"))) or "run", method, "selection")
        text = _relocated(config_file.read_bytes(), folder, run, data)
    refuse_overwriting(folder, [run.as_posix()])
    with staged(folder) as new:
        (new / run / MODELS).mkdir(parents=True)
        (new / run / "config.yml").write_text(text, encoding="ascii")
        if (old / _TRANSFORMS).is_file():
            shutil.copyfile(old / _TRANSFORMS, new / run / _TRANSFORMS)
        # nerfstudio raises the SH degree with the step, so the step must stay.
        numbered = re.fullmatch(r"step-(\d+)", checkpoint.stem)
        step = int(numbered[1]) if numbered else int(config.get("max_num_iterations", 0))
        (new / run / MODELS / f"step-{step:09d}.ckpt").write_bytes(_checkpoint(checkpoint, rows, step))
        written = files_in(new)
    return [folder / name for name in written]


def _checkpoint(path: Path, rows: np.ndarray, step: int) -> memoryview:
    """The model without its optimisers' state, which is only for training on."""
    with needing_extra("gsplat", "writing a nerfstudio run"):
        import torch

    pipeline = {
        name: torch.from_numpy(np.array(array[rows] if _PER_GAUSSIAN.fullmatch(name) else array))
        for name, array in read_tensors(path, "pipeline").items()
    }
    buffer = io.BytesIO()
    torch.save(
        {"step": step, "pipeline": pipeline, "optimizers": {}, "schedulers": {}, "scalers": {}}, buffer
    )
    return buffer.getbuffer()


def _relocated(config: bytes, folder: Path, run: Path, data: Path | None) -> str:
    """The config with new places. Only its syntax tree is edited, so nothing that it names is run."""
    root: Any = yaml.compose(config, yaml.SafeLoader)
    changes = {
        "output_dir": _path_node(folder),
        "experiment_name": yaml.ScalarNode(_STRING, run.parts[0]),
        "timestamp": yaml.ScalarNode(_STRING, run.name),
        "relative_model_dir": _path_node(Path(MODELS)),
    }
    _update(
        root,
        changes
        | {key: yaml.ScalarNode(_NULL, "null") for key in ("load_step", "load_dir", "load_checkpoint")},
    )
    if data is not None:
        _update(root, {"data": _path_node(data.absolute())})
        _update(_child(_child(root, "pipeline"), "datamanager"), {"data": _path_node(data.absolute())})
    return yaml.serialize(root)


def _path_node(path: Path) -> yaml.Node:
    return yaml.SequenceNode(
        "tag:yaml.org,2002:python/object/apply:pathlib.Path", [yaml.ScalarNode(_STRING, str(path))]
    )


def _child(mapping: Any, name: str) -> Any:
    return {key.value: value for key, value in mapping.value}[name]


def _update(mapping: Any, changes: dict[str, Any]) -> None:
    mapping.value = [(key, changes.get(key.value, value)) for key, value in mapping.value]
