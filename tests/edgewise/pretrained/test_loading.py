import sys

import pytest

from edgewise.pretrained import weights
from edgewise.pretrained.loading import load_sam


def test_without_onnx_runtime_sam_is_unavailable_and_nothing_is_fetched(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    monkeypatch.delattr(weights, "fetch")
    with pytest.raises(weights.WeightsError, match=r"ONNX Runtime.*Redistributable\.$"):
        load_sam()
