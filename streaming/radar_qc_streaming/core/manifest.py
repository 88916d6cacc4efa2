"""All that a service remembers of one radar: a small record that names immutable files in the store.

Files are written first and the head is committed last, so a crash at any point leaves the old head and its files whole.
"""

import hashlib
import logging
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from radar_qc.errors import InputError
from radar_qc.formats.assembly import Memory, Part
from radar_qc.learning.actions import Time
from radar_qc.settings import Settings
from radar_qc.state.site import SiteState
from radar_qc_streaming.core.messages import Blob, RadarId
from radar_qc_streaming.core.store import Store

log = logging.getLogger(__name__)


class WaitingPart(Struct, frozen=True):
    """One file of a volume whose other files have yet to come."""

    id: str
    copy: str  # its key in the store
    name: str
    input: Blob
    part: Part
    arrived: Time
    resends: tuple[str, ...]


class Manifest(Struct, frozen=True):
    radar: RadarId
    version: Literal[1] = 1
    sequence: int = 0  # of the files written so far, so that no name is ever used twice
    states: tuple[str, ...] = ()  # file names, the current one last
    checkpoints: tuple[str, ...] = ()  # digests
    settings: Settings = Settings()  # as last used
    latest: Time | None = None  # the newest volume's time
    seen: tuple[str, ...] = ()  # ids of the latest inputs and orders
    waiting: tuple[WaitingPart, ...] = ()
    assembly: Memory = Memory()

    def key(self, kind: str, name: str) -> str:
        return f"radars/{self.radar}/{kind}/{name}"

    @property
    def state_key(self) -> str | None:
        return self.key("states", self.states[-1]) if self.states else None

    @property
    def files(self) -> set[str]:
        """The keys that this head needs."""
        states = {self.key("states", name) for name in self.states}
        checkpoints = {self.key("checkpoints", digest) for digest in self.checkpoints}
        return states | checkpoints | {part.copy for part in self.waiting}

    def holds(self, state: bytes) -> bool:
        """Whether these bytes are the current state."""
        return bool(self.states) and self.states[-1].endswith(_digest(state))


def read_state(store: Store, key: str | None) -> SiteState:
    if key is None:
        return SiteState()
    data = store.get(key)
    if not key.endswith(_digest(data)):
        raise InputError(f"{store.url(key)} has been altered")
    return SiteState.from_bytes(data)


def load_state(store: Store, head: Manifest) -> tuple[SiteState, str | None]:
    """The newest state that is still whole, and its key. A lost file must not stop the radar."""
    for key in (head.key("states", name) for name in reversed(head.states)):
        try:
            return read_state(store, key), key
        except InputError as error:
            log.error("%s: going back to an earlier state: %s", head.radar, error)
    return SiteState(), None


def save_state(store: Store, head: Manifest, state: SiteState, checkpoints: dict[str, bytes], keep: int) -> Manifest:
    digests = tuple(version.digest for version in state.versions)
    for digest in checkpoints.keys() & digests:
        store.write(head.key("checkpoints", digest), checkpoints[digest])
    data = state.to_bytes()
    name = f"{head.sequence + 1}-{_digest(data)}"
    store.write(head.key("states", name), data)
    return replace(head, sequence=head.sequence + 1, states=(*head.states, name)[-keep:], checkpoints=digests)


def read_checkpoint(store: Store, head: Manifest, digest: str) -> bytes:
    data = store.get(head.key("checkpoints", digest))
    if hashlib.sha256(data).hexdigest() != digest:
        raise InputError(f"checkpoint {digest} has been altered")
    return data


def read_checkpoints(store: Store, head: Manifest, state: SiteState) -> dict[str, bytes]:
    """Those of the state's checkpoints that the store has."""
    there = store.listing(head.key("checkpoints", ""))
    digests = [version.digest for version in state.versions if head.key("checkpoints", version.digest) in there]
    return {digest: read_checkpoint(store, head, digest) for digest in digests}


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
