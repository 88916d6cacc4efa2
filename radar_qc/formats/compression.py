"""gzip and bzip2, told by their content and unpacked within limits."""

import bz2
import io
from collections.abc import Callable
from typing import Any, NamedTuple

from isal import igzip, isal_zlib

from radar_qc._util.files import Bytes
from radar_qc.errors import InputError
from radar_qc.formats.limits import MAX_BYTES

_CHUNK = 1 << 16  # stays in the processor's cache
_ANY_RATIO = 40_000_000  # bytes that a file of any size may unpack to


class _Codec(NamedTuple):
    name: str
    magic: bytes
    open: Callable[[io.BytesIO], Any]
    max_ratio: int  # well above that of a volume with no echo

    def allowance(self, packed: int) -> int:
        return max(_ANY_RATIO, self.max_ratio * packed)


_CODECS = (_Codec("gzip", b"\x1f\x8b", igzip.open, 500), _Codec("bzip2", b"BZh", bz2.open, 10_000))


def unpack(data: Bytes, check_start: Callable[[Bytes], object] = len) -> tuple[Bytes, bool]:
    """The content, and whether it is all there. Data that are not compressed come back as they are.

    `check_start` is shown the beginning of long content, and may raise to save unpacking the rest.
    """
    codec = next((codec for codec in _CODECS if data[: len(codec.magic)] == codec.magic), None)
    if codec is None:
        return data, True
    content, whole, packed = bytearray(), True, io.BytesIO(data)
    try:
        with codec.open(packed) as stream:
            while chunk := stream.read1(_CHUNK):
                size = len(content)
                if size + len(chunk) > codec.allowance(packed.tell()):
                    raise InputError(f"a compression bomb: its {codec.name} data grow over {codec.max_ratio:,} times")
                if size + len(chunk) > MAX_BYTES:
                    raise InputError(f"too large: it unpacks to more than the limit of {MAX_BYTES:,} bytes")
                content += chunk
                if size < _CHUNK <= size + len(chunk):
                    check_start(content[:_CHUNK])
    except EOFError:
        whole = False
    except (OSError, isal_zlib.error) as error:  # type: ignore[misc]
        raise InputError(f"damaged {codec.name} data: {error}") from error
    return memoryview(content), whole
