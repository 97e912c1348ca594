"""The compiled parser of long ASCII PLYs, against numpy's."""

import io

import numpy as np
import pytest

from intrinsic_gs_ns.errors import InputError
from intrinsic_gs_ns.files import decimals, ply_elements

LAYOUT = np.dtype([("a", "f4"), ("b", "f8"), ("c", "i2")])
HEADER = "ply\nformat ascii 1.0\nelement vertex 300\nproperty float a\nproperty double b\nproperty short c\n"


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(decimals, "_BLOCK_BYTES", 500)
    monkeypatch.setattr(ply_elements, "_LONG_TEXT", 0)


@pytest.mark.parametrize("style", ["{:.9g}", "{:.18g}", "{:+.6E}", "{:.30f}", "{!r}"])
def test_numbers_read_as_in_numpy(style):
    rng = np.random.default_rng(0)
    values = (rng.normal(size=2000) * 10.0 ** rng.integers(-25, 25, 2000)).astype("f4").tolist()
    words = [*map(style.format, values), "nan", "-inf", "Inf", "-0", ".5", "5.", "1e+3"]
    text = "".join(f" {word}\t{word}  {index - 99}\r\n\n" for index, word in enumerate(words)).strip()
    rows, expected = np.empty(len(words), LAYOUT), np.loadtxt(io.StringIO(text), LAYOUT)
    assert decimals.read_plain_rows(io.BytesIO(text.encode()), rows) == len(words)
    assert rows["a"].tobytes() == expected["a"].tobytes()
    np.testing.assert_allclose(rows["b"], expected["b"], rtol=5e-16)
    np.testing.assert_array_equal(rows["c"], expected["c"])


def read_with_line(line, folder, rest=""):
    lines = [f"{index} 0.5 {index}" for index in range(300)]
    lines[200] = line
    (folder / "a.ply").write_text(
        HEADER + rest + "end_header\n" + "\n".join(lines) + "\n3 0 1 2" * bool(rest)
    )
    return ply_elements.read_elements(folder / "a.ply")["vertex"]


@pytest.mark.parametrize(
    "line",
    ["1 2", "1 2 3 4", "1,5 2 3", "1e 2 3", ". 2 3", "- 2 3", "1 2 3.5", "1 2 70000", "1-2 3", "x 2 3"],
)
def test_a_bad_line_is_refused(line, tmp_path):
    with pytest.raises(InputError, match=r"truncated or damaged.*good rows"):
        read_with_line(line, tmp_path)


def test_what_only_numpy_reads_is_left_to_it(tmp_path):
    rows = read_with_line("infinity 1e-400 200", tmp_path, "element face 1\nproperty list uchar int vertex\n")
    assert rows[199:202].tolist() == [(199, 0.5, 199), (np.inf, 0, 200), (201, 0.5, 201)]
    np.testing.assert_array_equal(rows["c"], np.arange(300))
