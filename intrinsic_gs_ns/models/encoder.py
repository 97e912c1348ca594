"""An image-text model of the SigLIP or CLIP family, through transformers."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError, needing_extra, printable
from ..options import DEFAULT_MODEL

_PURPOSE = "finding objects by words"
_WEIGHTS = ("model.safetensors", "model.safetensors.index.json")
_IMAGES_A_BATCH, _TEXTS_A_BATCH = 8, 16
_SIDE_SHARE = 5 / 7
"""Of the size that SigLIP was trained at. Half of the tokens find as much, but a third find little."""


def is_installed() -> bool:
    """Whether the extra `models` is there. This imports nothing."""
    return all(find_spec(name) for name in ("torch", "transformers"))


def is_downloaded(model: str = DEFAULT_MODEL) -> bool:
    """Whether the model is a folder, or in Hugging Face's cache."""
    with needing_extra("models", _PURPOSE):
        from huggingface_hub import try_to_load_from_cache

    try:
        return Path(model).is_dir() or any(
            isinstance(try_to_load_from_cache(model, name), str) for name in _WEIGHTS
        )
    except ValueError:  # not a name that the hub allows
        return False


class Encoder:
    """The dot product of a picture's unit vector and a text's vector is the model's logit for the pair."""

    def __init__(self, model: str, device: str) -> None:
        with needing_extra("models", _PURPOSE):
            import torch
            import transformers

        if device == "auto":
            device = "cuda" if torch.cuda.is_available() else "cpu"
        if device == "cuda" and not torch.cuda.is_available():
            raise InputError("the device is cuda, but torch sees no CUDA GPU; use cpu or auto")
        # Where the processor has it, bfloat16 is three times as fast. Elsewhere it is far slower.
        has_bfloat16 = device == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
        with _quietly(transformers.logging), needing_extra("models", _PURPOSE):
            network, self._processor = _load(model, torch.bfloat16 if has_bfloat16 else torch.float32)
        self.revision = [weights.detach().flatten()[0].item() for weights in network.parameters()]
        """Tells apart two releases under one name."""
        self._network = network.to(device).eval()

    def images(self, images: Sequence[np.ndarray]) -> np.ndarray:
        """(N, D) for (H, W, 3) uint8 pictures."""
        encode, config, options = self._network.get_image_features, self._network.config, {}
        if config.model_type == "siglip":
            patch = config.vision_config.patch_size
            side = round(_SIDE_SHARE * config.vision_config.image_size / patch) * patch
            options = {"size": {"height": side, "width": side}}
            encode = partial(encode, interpolate_pos_encoding=True)
        return np.concatenate(
            [
                self._run(encode, images=images[start : start + _IMAGES_A_BATCH], **options)
                for start in range(0, len(images), _IMAGES_A_BATCH)
            ]
        )

    def texts(self, texts: Sequence[str]) -> np.ndarray:
        """(N, D). SigLIP reads the last position, so it needs the padding that it was trained with."""
        length = self._network.config.text_config.max_position_embeddings
        options = {"padding": "max_length", "truncation": True, "max_length": length}
        encode = self._network.get_text_features
        return self._network.logit_scale.float().exp().item() * np.concatenate(
            [
                self._run(encode, text=texts[start : start + _TEXTS_A_BATCH], **options)
                for start in range(0, len(texts), _TEXTS_A_BATCH)
            ]
        )

    def _run(self, encode: Any, **inputs: Any) -> np.ndarray:
        import torch

        batch = self._processor(**inputs, return_tensors="pt").to(self._network.device)
        if "pixel_values" in batch:
            batch["pixel_values"] = batch["pixel_values"].to(self._network.dtype)
        with torch.inference_mode():
            features = encode(**batch).pooler_output
            return torch.nn.functional.normalize(features.float(), dim=1).cpu().numpy()


@lru_cache(maxsize=1)
def open_encoder(model: str, device: str) -> Encoder:
    """The last one stays loaded."""
    return Encoder(model, device)


def _load(model: str, dtype: Any) -> tuple[Any, Any]:
    """What is on disk is tried first, so that a model that was downloaded once needs no network."""
    from transformers import AutoModel, AutoProcessor

    for is_local in (True,) if Path(model).is_dir() else (True, False):
        options: dict[str, Any] = {"local_files_only": is_local, "trust_remote_code": False}
        try:
            # A pickle could run code, and safetensors cannot.
            network = AutoModel.from_pretrained(model, dtype=dtype, use_safetensors=True, **options)
            if not (
                all(
                    hasattr(network, name)
                    for name in ("get_image_features", "get_text_features", "logit_scale")
                )
            ):
                raise InputError(f"{model} is not an image-text model: name one like SigLIP or CLIP")
            return network, AutoProcessor.from_pretrained(model, **options)
        except InputError, ImportError, MemoryError:
            raise
        except Exception as error:  # the hub, safetensors and the tokenizers each have errors of their own
            cause = error
    raise InputError(
        f"cannot load the model {model}: check its name and the connection to Hugging Face, or give a folder "
        f"that holds it as safetensors ({printable(cause)[:160]})"
    ) from cause


@contextmanager
def _quietly(logging: Any) -> Iterator[None]:
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()
