"""Run every benchmark, each in a process of its own: python -m benchmarks DATA."""

import importlib
import pkgutil
import subprocess
import sys
from pathlib import Path


def run_all(data: Path) -> list[str]:
    """Return the names of those that failed."""
    failed = []
    for module in pkgutil.iter_modules([str(Path(__file__).parent)], "benchmarks."):
        if not module.name.endswith("__") and hasattr(importlib.import_module(module.name), "main"):
            print(f"\n# {module.name}\n", flush=True)
            call = f"import pathlib, sys, {module.name} as it; it.main(pathlib.Path(sys.argv[1]))"
            if subprocess.run([sys.executable, "-c", call, data], check=False).returncode:
                failed.append(module.name)
    return failed


if __name__ == "__main__":
    if len(sys.argv) != 2 or not Path(sys.argv[1]).is_dir():
        sys.exit("usage: python -m benchmarks DATA, where DATA is the folder of data sets")
    if names := run_all(Path(sys.argv[1])):
        sys.exit(f"failed: {', '.join(names)}")
