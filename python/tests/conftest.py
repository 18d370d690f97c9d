import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def in_examples(tmp_path, monkeypatch):
    """Each test runs outside the checkout, beside the examples that the wheel's own command writes."""
    monkeypatch.chdir(tmp_path)
    subprocess.run([Path(sys.executable).with_name("plimsoll"), "examples"], check=True, capture_output=True)
