"""Which of several processes does a piece of a store's work. Two at once would only waste time."""

import uuid

from sqlalchemy import Connection

from moodstream.store.database import Store, get_state, now_ms, set_state

# A holder that is silent this long has gone.
LEASE_MS = 6000


class Lease:
    def __init__(self, store: Store, name: str) -> None:
        self._store, self._name, self._me = store, f"lease {name}", uuid.uuid4().hex

    def is_free(self, connection: Connection) -> bool:
        """Or else its own."""
        owner, renewed = get_state(connection, self._name, ["", 0])
        return bool(owner == self._me or abs(now_ms() - renewed) >= LEASE_MS)

    def take(self, connection: Connection) -> bool:
        if is_free := self.is_free(connection):
            set_state(connection, **{self._name: [self._me, now_ms()]})
        return is_free

    def hold(self) -> bool:
        """Call it often. It writes only when the lease is due."""
        with self._store.reading() as connection:
            owner, renewed = get_state(connection, self._name, ["", 0])
        if abs(now_ms() - renewed) < (LEASE_MS / 3 if owner == self._me else LEASE_MS):
            return bool(owner == self._me)
        with self._store.writing() as connection:
            return self.take(connection)

    def release(self) -> None:
        with self._store.writing() as connection:
            if self.is_free(connection):
                set_state(connection, **{self._name: ["", 0]})


def has_worker(store: Store) -> bool:
    """A worker's process holds the lease on the chores for as long as it runs."""
    with store.reading() as connection:
        return not Lease(store, "chores").is_free(connection)
