"""Where static/, templates/ and migrations/ are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent

# A wheel holds them inside the package; a checkout keeps them beside it.
ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent
