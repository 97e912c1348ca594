from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of scenes and captures that may lie beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("the suite and captures are not beside this checkout")
    return SHARED
