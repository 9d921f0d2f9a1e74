"""The checkpoint: in the folder that the user names, or else fetched once into their cache."""

import hashlib
import io
import math
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.pool import ThreadPool
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from edgewise.errors import InputError
from edgewise.runtime.progress import Progress, silent

REPOSITORY = "facebook/sam2.1-hiera-tiny"
REVISION = "de431c4043854a71d8101e17995dfe596bf101a5"
FILE = "model.safetensors"
SHA256 = "48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7"
SIZE = 155_908_064
FOLDER_VARIABLE = "EDGEWISE_WEIGHTS"

_ANSWER_WITHIN = 5  # seconds, unless Hugging Face's own setting allows more
_RETRY_AFTER = 300  # seconds

_failures: dict[Path, tuple[str, float]] = {}


class WeightsError(InputError):
    """The weights cannot be had. The message gives the cause, and how to bring them by hand."""

    def __str__(self) -> str:
        return (
            f"This model needs the weights of SAM 2.1. {self.args[0]} "
            f"Download https://huggingface.co/{REPOSITORY}/resolve/{REVISION}/{FILE} "
            f"on any machine, put it in a folder here, and set {FOLDER_VARIABLE} to that folder."
        )


class RuntimeMissingError(WeightsError):
    """Nothing here can run the weights, so bringing them would not help."""

    def __str__(self) -> str:
        return (
            f"SAM needs ONNX Runtime, which did not load ({self.args[0]}). "
            "Use Python 3.11 to 3.14, and on Windows install Microsoft's Visual C++ Redistributable."
        )


def location() -> Path:
    """Where the checkpoint is, or will be."""
    return Path(os.environ.get(FOLDER_VARIABLE) or _cache()).expanduser() / FILE


def is_here() -> bool:
    """Whether a file of the checkpoint's size is in place. It is not read, and no server is asked."""
    try:
        return location().stat().st_size == SIZE
    except OSError:
        return False


def fetch(progress: Progress = silent) -> Path:
    """The path of the verified checkpoint, downloaded if need be. With a named folder nothing is downloaded.

    Raises `WeightsError`, or whatever `progress` raises to cancel.
    """
    path = location()
    try:
        if _is_intact(path):
            return path
        if os.environ.get(FOLDER_VARIABLE):
            fault = "is not SAM 2.1 tiny: its checksum differs" if path.exists() else "does not exist"
            raise WeightsError(f"{FOLDER_VARIABLE} is set, but {path} {fault}.")
        with _turn(path, progress):
            if not _is_intact(path):
                _download_unless_just_failed(path, progress)
    except OSError as error:
        raise WeightsError(f"SAM's weights cannot be kept at {path}: {error.strerror}.") from error
    return path


def _cache() -> Path:
    return user_cache_path("edgewise", appauthor=False) / "sam2.1-hiera-tiny"


def _is_intact(path: Path) -> bool:
    """Whether the file has the right checksum. A pass is remembered until the file changes."""
    if not path.is_file():
        return False
    if _receipt(path).is_file():
        return True
    with path.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != SHA256:
            return False
    with suppress(OSError):  # without a cache to write to, every start checks
        _cache().mkdir(parents=True, exist_ok=True)
        _receipt(path).touch()
    return True


def _receipt(path: Path) -> Path:
    """The empty file that vouches for this state of the checkpoint. Moving the checkpoint keeps it valid."""
    status = path.stat()
    return _cache() / f"verified-{SHA256[:8]}-{status.st_ino}-{status.st_size}-{status.st_mtime_ns}"


@contextmanager
def _turn(path: Path, progress: Progress) -> Iterator[None]:
    """Wait until no other thread or process is downloading. The wait can be cancelled."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path.with_suffix(".lock"), timeout=0.2)
    while not lock.is_locked:
        progress(0.0)
        with suppress(Timeout):
            lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _download_unless_just_failed(path: Path, progress: Progress) -> None:
    """On a machine that is offline, each training would otherwise wait for the server anew."""
    cause, until = _failures.get(path, ("", -math.inf))
    if time.monotonic() < until:
        raise WeightsError(cause)
    try:
        _download(path, progress)
    except WeightsError as error:
        _failures[path] = error.args[0], time.monotonic() + _RETRY_AFTER
        raise


def _download(path: Path, progress: Progress) -> None:
    """Fetch the checkpoint beside `path`, and move it there only when it has passed the check."""
    # Slow to import, and needed once in an installation's life.
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
    from tqdm import tqdm

    cancellations: list[Exception] = []

    class Bar(tqdm):
        def __init__(self, **options: object) -> None:
            super().__init__(file=io.StringIO(), disable=True)

        def update(self, n: int = 1) -> None:
            self.n += n
            try:
                progress(min(self.n / SIZE, 1.0))
            except Exception as cancellation:
                cancellations.append(cancellation)
                raise

    incoming = path.with_name("incoming")
    endpoint = os.environ.get("HF_ENDPOINT")
    try:
        # The download retries for half a minute, so ask once first: an offline machine learns at once.
        url = hf_hub_url(REPOSITORY, FILE, revision=REVISION, endpoint=endpoint)
        patience = float(os.environ.get("HF_HUB_ETAG_TIMEOUT", _ANSWER_WITHIN))
        options = {"token": False, "timeout": 2 * patience, "endpoint": endpoint}
        with ThreadPool(1) as pool:  # the client's own timeout starts anew for each of a host's addresses
            pool.apply_async(get_hf_file_metadata, (url,), options).get(patience)
        hf_hub_download(
            REPOSITORY,
            FILE,
            revision=REVISION,
            local_dir=incoming,
            force_download=True,
            token=False,
            endpoint=endpoint,
            tqdm_class=Bar,
        )
    except Exception as error:  # the client's errors share no base, and change with its HTTP library
        if error in cancellations:
            raise
        cause = str(error).strip().partition("\n")[0] or "no answer"
        raise WeightsError(f"SAM's weights could not be downloaded ({cause}).") from error
    else:
        if not _is_intact(incoming / FILE):
            raise WeightsError("SAM's weights arrived damaged: their checksum differs.")
        (incoming / FILE).replace(path)
    finally:
        shutil.rmtree(incoming, ignore_errors=True)
