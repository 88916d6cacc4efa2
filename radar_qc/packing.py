"""The files that hold models and state: MessagePack with plain arrays, behind a line that names the format."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import msgspec
import numpy as np

from radar_qc.errors import InputError
from radar_qc.files import Bytes

Content = TypeVar("Content")


@dataclass(frozen=True)
class FileFormat(Generic[Content]):
    name: str
    version: int
    content: type[Content]

    def pack(self, content: Content) -> bytes:
        return f"radar-qc {self.name} {self.version}\n".encode() + _ENCODER.encode(content)

    def unpack(self, data: Bytes) -> Content:
        line = bytes(data[:64]).partition(b"\n")[0]
        name, _, version = line.decode("latin-1").rpartition(" ")
        if name != f"radar-qc {self.name}":
            raise InputError(f"not a radar-qc {self.name} file")
        if version != str(self.version):
            raise InputError(f"{self.name} format {version!r}, where this release reads format {self.version}")
        try:
            return msgspec.msgpack.decode(memoryview(data)[len(line) + 1 :], type=self.content, dec_hook=_to_array)
        except msgspec.DecodeError as error:
            raise InputError(f"damaged {self.name} file: {error}") from error


def _from_array(array: np.ndarray) -> tuple[str, tuple[int, ...], memoryview]:
    return array.dtype.str, array.shape, np.ascontiguousarray(array).data


def _to_array(_: type, packed: Any) -> np.ndarray:
    dtype, shape, data = packed
    return np.frombuffer(data, dtype).reshape(shape).copy()


_ENCODER = msgspec.msgpack.Encoder(enc_hook=_from_array)
