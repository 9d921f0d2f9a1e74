"""How much Edgewise takes in. Each limit is above real use, and is checked before the memory is spent."""

from edgewise.errors import InputError

MAX_PIXELS = 2_500_000_000
"""Pixels in one plane of an image that is read by window: 50,000 × 50,000."""
MAX_DECODED_PIXELS = 250_000_000
"""Pixels in an image that can only be decoded whole, such as a PNG or a JPEG."""
MAX_CHANNELS = 128
MAX_PLANES = 100_000
MAX_SCENES = 20_000
MAX_IMAGE_BYTES = 16 * 2**30
MAX_ANNOTATION_BYTES = 256 * 2**20
MAX_UNPACKED_BYTES = 2 * 2**30
"""What one compressed thing may grow to in memory: a TIFF strip, a label mask, an archive's member."""
MAX_OBJECTS = 200_000
"""Shapes on one image."""
MAX_VERTICES = 10_000_000
"""Vertices of all the shapes on one image, or in one JSON file."""
MAX_OUTLINE_LENGTH = 20_000_000
"""Length of all the outlines on one image, in pixels."""
MAX_STROKE_VERTICES = 50_000
"""Vertices of one stroke."""
MAX_CROSSINGS = 20_000
"""Places where one shape crosses itself. Repairing it takes time and memory for each."""
MAX_CLOSE_EDGES, MAX_CLOSE_EDGES_EACH = 200_000, 4
"""Pairs of one shape's edges whose boxes overlap: so many in any shape, and so many more for each vertex."""
MAX_COORDINATE = 1e7
"""How far from the image's corner a vertex may lie, in pixels."""
MIN_STEP, MAX_STEP = 1e-12, 1e12
"""A pixel's side, or the distance or time between planes, in any unit."""

_FREE_CONTAINERS = 100_000


def check(amount: float, limit: float, what: str) -> None:
    """Refuse an `amount` above `limit`. `what` is a plural, such as "objects"."""
    if amount > limit:
        raise InputError(f"too many {what}: {amount:,.0f}, and the limit is {limit:,.0f}")


def check_json(data: bytes) -> None:
    """Refuse JSON that would take far more memory, once parsed, than the largest set of annotations."""
    check(data.count(b",") // 2, MAX_VERTICES, "vertices")  # Each has two commas.
    # The only lists that come in millions are vertices, which have two digits or more each.
    digits = len(data) - len(data.translate(None, b"0123456789"))
    containers = data.count(b"[") + data.count(b"{")
    check(containers, min(digits // 2, 2 * MAX_VERTICES) + _FREE_CONTAINERS, "lists and objects in the JSON")
