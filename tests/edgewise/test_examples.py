"""The examples in the public names' docstrings run, and print what they say."""

import doctest
from pathlib import Path

import numpy as np
import pytest

import edgewise


@pytest.mark.parametrize("name", edgewise.__all__)
def test_the_examples_of_a_public_name_hold(
    name: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.chdir(tmp_path)
    own, *methods = doctest.DocTestFinder().find(getattr(edgewise, name), name)
    assert own.examples
    runner, names = doctest.DocTestRunner(verbose=False), {"edgewise": edgewise, "np": np}
    for docstring in (own, *methods):
        docstring.globs = names  # A method's example goes on from that of its class.
        assert not runner.run(docstring, clear_globs=False).failed
