"""SAM 2.1 tiny (Ravi et al., 2024) on ONNX Runtime."""

import os

# Both libraries report to their makers by default, and read these switches when they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
# A plain download, unlike Xet's, can be cancelled from its progress callback.
os.environ.setdefault("HF_HUB_DISABLE_XET", "1")
