import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from viewer_scenes import six_balls

torch, gsplat = pytest.importorskip("torch"), pytest.importorskip("gsplat")
from pretend_gpu import pretend_gpu, rasterization  # noqa: E402

from intrinsic_gs_ns import DefaultSettings, Scene, segment  # noqa: E402
from intrinsic_gs_ns.errors import InputError  # noqa: E402
from intrinsic_gs_ns.rendering import device, resolve_device  # noqa: E402


@pytest.fixture(autouse=True)
def gpu(monkeypatch, tmp_path):
    """A GPU that works, with nothing compiled yet."""
    pretend_gpu(monkeypatch)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.delitem(sys.modules, "gsplat.cuda._backend", raising=False)
    monkeypatch.setenv("TORCH_EXTENSIONS_DIR", str(tmp_path))
    device._cuda_fault.cache_clear()
    yield
    device._cuda_fault.cache_clear()


def leave_a_build(package=Path(gsplat.__file__).parent):
    """Files where torch itself says that it builds."""
    from torch.utils.cpp_extension import _get_build_directory

    folder = Path(_get_build_directory("gsplat_cuda", verbose=False))
    (folder / "build.ninja").write_text(f"build ext.o: compile {package}/cuda/ext.cpp\n")
    (folder / "gsplat_cuda.so").touch()


@pytest.mark.skipif(sys.platform != "linux", reason="it moves the cache as Linux does")
@pytest.mark.parametrize("variable", ["TORCH_EXTENSIONS_DIR", "XDG_CACHE_HOME"])
def test_auto_takes_cuda_only_once_this_gsplat_is_compiled(variable, monkeypatch, tmp_path):
    monkeypatch.delenv("TORCH_EXTENSIONS_DIR")
    monkeypatch.setenv(variable, str(tmp_path))
    assert (resolve_device("auto"), resolve_device("cuda")) == ("cpu", "cuda")
    leave_a_build(tmp_path / "another/environment/gsplat")
    assert resolve_device("auto") == "cpu"
    leave_a_build()
    assert resolve_device("auto") == "cuda"


def test_the_default_method_observes_on_the_gpu_only_when_told_to(monkeypatch):
    leave_a_build()
    assert resolve_device("auto") == "cuda"
    views = []
    pretend_gpu(monkeypatch, lambda **arguments: views.append(0) or rasterization(**arguments))
    scene, settings = Scene(device.trial_scene()[0], up=np.eye(3)[2]), DefaultSettings(views=2)
    cpu = segment(scene, preset=settings)
    assert not views
    cuda = segment(scene, preset=settings, device="cuda")
    assert len(views) == 2
    assert device.difference(cpu.grouping.visibility, cuda.grouping.visibility) < 0.02


def mirrored(**arguments):
    image, alpha, details = rasterization(**arguments)
    return image.flip(2), alpha.flip(2), details


def not_finite(**arguments):
    image, alpha, details = rasterization(**arguments)
    return image * torch.nan, alpha, details


def failing(**_):
    raise RuntimeError("no kernel image is available\nfor execution")


def without_nvcc(**_):
    """What gsplat does then."""
    sys.modules["gsplat.cuda._backend"] = backend = SimpleNamespace(_C=None)
    backend._C.projection()


@pytest.mark.parametrize(
    ("kernels", "cause"),
    [
        (mirrored, "colour and the CPU's differ"),
        (not_finite, "differ"),
        (failing, "no kernel image is available for"),
        (without_nvcc, "nvcc"),
    ],
)
def test_a_gpu_that_errs_is_refused_in_one_line_and_auto_says_that_it_uses_the_cpu(
    kernels, cause, monkeypatch
):
    pretend_gpu(monkeypatch, kernels)
    monkeypatch.setitem(sys.modules, "gsplat.cuda._backend", None)
    leave_a_build()
    with pytest.warns(UserWarning, match=f"Using the CPU, because .*{cause}"):
        assert resolve_device("auto") == "cpu"
    with pytest.raises(InputError, match=f"{cause}.*; use cpu"):
        resolve_device("cuda")


@pytest.mark.parametrize("missing", ["torch", "gsplat"])
def test_cuda_without_the_extra_names_it(missing, monkeypatch):
    monkeypatch.setitem(sys.modules, missing, None)
    assert resolve_device("auto") == "cpu"
    with pytest.raises(InputError, match="needs the extra gsplat"):
        resolve_device("cuda")


def test_cuda_without_a_gpu_says_so(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InputError, match="no CUDA GPU"):
        resolve_device("cuda")


def test_the_parity_command_tells_a_right_gpu_from_a_wrong_one(monkeypatch, capsys):
    compare = runpy.run_path(Path(__file__).parents[2] / "benchmarks/cuda_parity.py")["compare"]
    assert compare(six_balls(), views=1, width=48)
    pretend_gpu(monkeypatch, mirrored)
    assert not compare(six_balls(), views=1, width=48)
    assert capsys.readouterr().out.count("| colour |") == 2
