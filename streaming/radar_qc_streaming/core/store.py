"""Where bytes lie: a folder, or a bucket through fsspec. Keys are paths below the store's root."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote, unquote

from radar_qc._util.files import Bytes, write_atomically
from radar_qc.errors import InputError, UsageError
from radar_qc.formats.limits import MAX_BYTES
from radar_qc_streaming.core.messages import Blob


class Unavailable(OSError):
    """A store cannot be reached or written to just now. The work is to be tried again, not given up."""


class Store(ABC):
    root: str  # a URL that ends in "/"
    marker: str | None = None  # a key that is always there, unless the store is not mounted

    def url(self, key: str) -> str:
        return self.root + quote(os.fsencode(key))

    def key(self, url: str) -> str | None:
        """The key that a URL names, or None if it lies outside the store."""
        key = unquote(url.removeprefix(self.root), errors="surrogateescape")
        outside = not url.startswith(self.root) or "\0" in key or {"", ".", ".."} & set(key.split("/"))
        return None if outside else key

    def write(self, key: str, data: Bytes) -> None:
        """Whole or not at all, and durably."""
        with self._reaching():
            self._write(key, data)

    def put(self, key: str, data: Bytes) -> Blob:
        return Blob.written(self.url(key), data, lambda: self.write(key, data))

    def get(self, key: str) -> bytes:
        """Raises InputError if the fault lies with this key alone, and Unavailable if it may lie with the store."""
        try:
            with self._reaching(FileNotFoundError, PermissionError, InputError):
                return self._read(key)
        except (FileNotFoundError, PermissionError) as error:
            self.check()
            cause = "is missing" if isinstance(error, FileNotFoundError) else "may not be read"
            raise InputError(f"{self.url(key)} {cause}") from error

    def check(self) -> None:
        with self._reaching():
            if self.marker:
                self._read(self.marker)
            elif self._is_empty():
                raise FileNotFoundError("it is empty; is it mounted?")

    def delete(self, key: str) -> None:
        with self._reaching(), suppress(FileNotFoundError):
            self._delete(key)

    def listing(self, prefix: str) -> dict[str, float]:
        """When each key below a prefix was written, in seconds since 1970."""
        with self._reaching():
            return self._list(prefix)

    @contextmanager
    def _reaching(self, *passed_on: type[Exception]) -> Iterator[None]:
        try:
            yield
        except passed_on:
            raise
        except Exception as error:  # each fsspec driver has errors of its own
            raise Unavailable(f"{self.root}: {error}") from error

    @abstractmethod
    def _read(self, key: str) -> bytes: ...
    @abstractmethod
    def _write(self, key: str, data: Bytes) -> None: ...
    @abstractmethod
    def _delete(self, key: str) -> None: ...
    @abstractmethod
    def _list(self, prefix: str) -> dict[str, float]: ...
    @abstractmethod
    def _is_empty(self) -> bool: ...


class FolderStore(Store):
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.root = self.folder.as_uri().rstrip("/") + "/"

    def _read(self, key: str) -> bytes:
        path = self.folder / key
        if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
            raise FileNotFoundError(f"{key} is missing")
        if not path.resolve().is_relative_to(self.folder.resolve()):
            raise InputError(f"{self.url(key)} is a link that leads out of the store")
        return read_limited(path)

    def _write(self, key: str, data: Bytes) -> None:
        write_atomically(self.folder / key, data, durable=True)

    def _delete(self, key: str) -> None:
        (self.folder / key).unlink()
        if not key.startswith("radars/"):  # the others have a folder each
            with suppress(OSError):
                (self.folder / key).parent.rmdir()

    def _list(self, prefix: str) -> dict[str, float]:
        written = {}
        for path in (self.folder / prefix).rglob("*"):
            with suppress(FileNotFoundError):
                if path.is_file():
                    written[path.relative_to(self.folder).as_posix()] = path.stat().st_mtime
        return written

    def _is_empty(self) -> bool:
        with os.scandir(self.folder) as entries:
            return not any(entries)


class BucketStore(Store):
    """Credentials and the endpoint come from the usual AWS_* variables or files."""

    def __init__(self, url: str) -> None:
        import fsspec

        self.root = url.rstrip("/") + "/"
        quick = {"connect_timeout": 5, "retries": {"max_attempts": 1}}  # the service does its own waiting
        try:
            self._files = fsspec.filesystem("s3", use_listings_cache=False, config_kwargs=quick)
        except ImportError as error:
            raise UsageError(f"{url}: S3 needs the package's s3 extra: {error}") from error
        self._files.retries = 2
        self._path = self.root.removeprefix("s3://")

    def _read(self, key: str) -> bytes:
        if len(self._path + key) > 1000 or not key.isprintable() or "?versionId" in key:
            raise FileNotFoundError(key)
        check_size(self._files.info(self._path + key)["size"])
        return self._files.cat_file(self._path + key)

    def _write(self, key: str, data: Bytes) -> None:
        self._files.pipe_file(self._path + key, bytes(data))

    def _delete(self, key: str) -> None:
        self._files.rm_file(self._path + key)

    def _list(self, prefix: str) -> dict[str, float]:
        found = self._files.find(self._path + prefix, detail=True)
        return {path.removeprefix(self._path): facts["LastModified"].timestamp() for path, facts in found.items()}

    def _is_empty(self) -> bool:
        return not self._files.ls(self._path)


def open_store(location: str) -> Store:
    """From a path, a file:// URL or an s3:// URL."""
    if location.startswith("file:///"):
        return FolderStore(local_path(location))
    if "://" not in location:
        return FolderStore(Path(os.path.normpath(Path(location).expanduser().absolute())))
    if re.fullmatch(r"s3://[\w.-]+(/[^?#]*)?", location):
        return BucketStore(location)
    raise UsageError("a store is a folder, file:///FOLDER or s3://BUCKET/PREFIX, with no credentials in it")


def local_path(url: str) -> Path:
    return Path(unquote(url.removeprefix("file://"), errors="surrogateescape"))


def read_local(blob: Blob) -> bytes:
    try:
        return blob.verified(read_limited(local_path(blob.url)))
    except OSError as error:
        raise InputError(f"{blob.url}: {error.strerror}") from error


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"it holds {size:,} bytes, and the limit is {MAX_BYTES:,}")


def read_limited(path: Path) -> bytes:
    check_size(path.stat().st_size)
    return path.read_bytes()
