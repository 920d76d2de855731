"""The fixtures that tests in every folder use."""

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
    """A function that runs a command line, checks that it succeeded, and returns its JSON."""

    def command(line):
        capsys.readouterr()
        assert main([*line.split(), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return command


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory, worker_id):
    """Keep the tests' builds and compiled simulators out of the user's own cache.

    The workers of one run share a cache, so that no design is compiled twice.
    """
    own = tmp_path_factory.getbasetemp()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(
            "THERMOHD_CACHE", str((own if worker_id == "master" else own.parent) / "cache")
        )
        yield
