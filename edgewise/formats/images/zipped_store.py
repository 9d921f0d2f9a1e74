"""A zip as a store for zarr to read. Unlike zarr's own, it holds no file open, so that one can be moved."""

import io
import zipfile
from collections.abc import AsyncIterator, Iterable
from pathlib import Path

from zarr.abc.store import ByteRequest, OffsetByteRequest, RangeByteRequest, Store, SuffixByteRequest
from zarr.core.buffer import Buffer, BufferPrototype

from edgewise import limits


class _Reopened(io.RawIOBase):
    """A file that is open only during each read."""

    def __init__(self, path: Path) -> None:
        self._path, self._position = path, 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        end = self._path.stat().st_size if whence == io.SEEK_END else 0
        self._position = offset + (0, self._position, end)[whence]
        return self._position

    def read(self, size: int = -1, /) -> bytes:
        with self._path.open("rb") as file:
            file.seek(self._position)
            data = file.read(size)
        self._position += len(data)
        return data


class ZippedStore(Store):
    """The files in a zip whose names begin with `root`, for reading."""

    supports_writes = supports_deletes = supports_listing = False

    def __init__(self, path: Path, root: str) -> None:
        super().__init__(read_only=True)
        self._zip = zipfile.ZipFile(_Reopened(path))
        self.entries = {
            entry.filename.removeprefix(root): entry
            for entry in self._zip.infolist()
            if entry.filename.startswith(root) and not entry.is_dir()
        }

    def __eq__(self, other: object) -> bool:
        return self is other

    async def get(
        self, key: str, prototype: BufferPrototype, byte_range: ByteRequest | None = None
    ) -> Buffer | None:
        if (entry := self.entries.get(key)) is None:
            return None
        start, end = 0, entry.file_size
        match byte_range:
            case RangeByteRequest():
                start, end = byte_range.start, byte_range.end
            case OffsetByteRequest():
                start = byte_range.offset
            case SuffixByteRequest():
                start = max(end - byte_range.suffix, 0)
        limits.check(end - start, limits.MAX_UNPACKED_BYTES, "bytes in one chunk")
        with self._zip.open(entry) as file:
            file.seek(start)
            return prototype.buffer.from_bytes(file.read(end - start))

    async def get_partial_values(
        self, prototype: BufferPrototype, key_ranges: Iterable[tuple[str, ByteRequest | None]]
    ) -> list[Buffer | None]:
        return [await self.get(key, prototype, byte_range) for key, byte_range in key_ranges]

    async def exists(self, key: str) -> bool:
        return key in self.entries

    async def set(self, key: str, value: Buffer) -> None:
        raise io.UnsupportedOperation("the store is for reading")

    async def delete(self, key: str) -> None:
        raise io.UnsupportedOperation("the store is for reading")

    def list(self) -> AsyncIterator[str]:
        raise io.UnsupportedOperation("the store does not list its keys")

    def list_prefix(self, prefix: str) -> AsyncIterator[str]:
        return self.list()

    def list_dir(self, prefix: str) -> AsyncIterator[str]:
        return self.list()
