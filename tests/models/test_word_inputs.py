"""What needs no model."""

import sys

import pytest
from small_results import memory_result

from intrinsic_gs_ns import InputError, find
from intrinsic_gs_ns.models.words import THINGS, read_vocabulary


@pytest.mark.parametrize(
    "text",
    [
        "mug\ncafé table\n",
        "\ufeffmug\r\n\r\n café  table \r\nmug",
        "mug\rcafé\xa0table",
        'mug;\n"café table";\n',
        '["mug", "café table"]',
    ],
)
def test_a_vocabulary_as_people_save_it(tmp_path, text):
    (tmp_path / "words.txt").write_bytes(text.encode())
    assert read_vocabulary(tmp_path / "words.txt") == ["mug", "café table"]


@pytest.mark.parametrize(
    "data", [b" \n", "mug".encode("utf-16"), "mug".encode("utf-16-le"), b"caf\xe9", None]
)
def test_an_unusable_vocabulary_is_named(tmp_path, data):
    if data is not None:
        (tmp_path / "words.txt").write_bytes(data)
    with pytest.raises(InputError, match=r"words\.txt"):
        read_vocabulary(tmp_path / "words.txt")


def test_the_everyday_things_come_with_the_package():
    assert {"chair", "tree", "cup"} <= set(read_vocabulary(THINGS))


@pytest.mark.parametrize("text", ["", " \t", None])
def test_a_query_needs_words(text):
    with pytest.raises(InputError, match="what to find"):
        find(memory_result(), text)


def test_without_the_extra_one_line_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(InputError, match=r"pip install \"\.\[models\]\""):
        find(memory_result(), "ball", model="not/loaded-yet")


def test_a_missing_folder_is_not_looked_up_on_the_hub(tmp_path):
    with pytest.raises(InputError, match="neither a folder nor a name"):
        find(memory_result(), "ball", model=tmp_path / "gone")
