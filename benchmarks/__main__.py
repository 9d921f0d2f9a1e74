"""Run every benchmark, each in a process of its own: python -m benchmarks DATA."""

import importlib
import pkgutil
import subprocess
import sys
from inspect import signature
from pathlib import Path


def run_all(data: Path) -> list[str]:
    """Return the names of those that failed."""
    failed = []
    for module in pkgutil.iter_modules([str(Path(__file__).parent)], "benchmarks."):
        if module.name.endswith("__"):
            continue
        if main := getattr(importlib.import_module(module.name), "main", None):
            print(f"\n# {module.name}\n", flush=True)
            needs_data = any(each.default is each.empty for each in signature(main).parameters.values())
            arguments = [str(data)] if needs_data else []
            if subprocess.run([sys.executable, "-m", module.name, *arguments], check=False).returncode:
                failed.append(module.name)
    return failed


if __name__ == "__main__":
    if len(sys.argv) != 2 or not Path(sys.argv[1]).is_dir():
        sys.exit("usage: python -m benchmarks DATA, where DATA is the folder of data sets")
    if names := run_all(Path(sys.argv[1])):
        sys.exit(f"failed: {', '.join(names)}")
