import json

import numpy as np
import pytest
from sklearn.datasets import load_digits

from thermohd.cli import main


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def digits():
    return load_digits(return_X_y=True)


@pytest.fixture
def command(capsys):
    """Runs a command line, and returns its JSON."""

    def command(line):
        capsys.readouterr()
        assert main([*line.split(), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return command


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("THERMOHD_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
