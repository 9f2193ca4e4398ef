"""Connections, transactions and migrations."""

import json
import os
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from operator import itemgetter
from pathlib import Path
from typing import Any, Self

import sqlalchemy as sql
from sqlalchemy import Connection, Table, event
from sqlalchemy.dialects import postgresql, sqlite

from moodstream.errors import QueryTooSlow, StoreDamaged, StoreError
from moodstream.store import schema

VERSION_TABLE = "moodstream_version"
LOCK_SECONDS = 30
_WRITE_LOCK = 0x6D6F6F64  # PostgreSQL's advisory locks are numbers
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_time_limit = ContextVar[float | None]("time_limit", default=None)


class Store:
    """Threads may share it. Writes take turns, also between processes and machines."""

    def __init__(self, location: str, *, create: bool = True, searchable: bool = True) -> None:
        """A store that is not `searchable` saves the work of its indexes, for one report."""
        self.searchable, self._create, self._is_ready = searchable, create, False
        self.path = None if "://" in location else Path(location).expanduser().absolute()
        self._engine = _sqlite(self.path, searchable) if self.path else _postgresql(location)
        self.name = str(self.path or self._engine.url.set(drivername="postgresql", query={}))
        self._file_id: int | None = None

    @classmethod
    @contextmanager
    def temporary(cls, *, searchable: bool = True) -> Iterator[Self]:
        with (
            tempfile.TemporaryDirectory(prefix="moodstream-store-") as folder,
            cls(f"{folder}/posts.sqlite", searchable=searchable) as store,
        ):
            yield store

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._connection() as connection, _until(connection, _time_limit.get()):
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with self._connection() as connection:
            _lock(connection)
            yield connection
            connection.commit()

    def maintain(self, statement: str) -> Any:
        """For what must run outside a transaction."""
        with self._connection() as connection:
            found = connection.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql(
                statement
            )
            return found.first() if found.returns_rows else None

    def set_aside(self) -> Path | None:
        """Moves a damaged file out of the way, unless another process has. A new one follows."""
        if not self.path or self.path.stat().st_ino != self._file_id:
            return None
        aside = self.path.with_name(f"{self.path.name}.damaged-{int(time.time())}")
        for suffix in ("-wal", "-shm", ""):
            with suppress(FileNotFoundError):
                Path(f"{self.path}{suffix}").rename(f"{aside}{suffix}")
        return aside

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        try:
            if self.path:
                self._follow_file(self.path)
            with self._engine.connect() as connection:
                if not self._is_ready:
                    self._migrate(connection)
                yield connection
        except sql.exc.DBAPIError as error:
            # Only the first line: PostgreSQL's others quote the row.
            cause = str(error.orig).partition("\n")[0]
            is_damaged = getattr(error.orig, "sqlite_errorcode", 0) & 0xFF in _DAMAGE
            self._is_ready = False
            kind = StoreDamaged if is_damaged else StoreError
            raise kind(f"the store {self.name} failed: {cause}") from None

    def _follow_file(self, path: Path) -> None:
        """Open connections would go on with a file that has been deleted or replaced."""
        try:
            if self._create and not path.exists():
                path.parent.mkdir(0o700, parents=True, exist_ok=True)
                os.close(os.open(path, os.O_CREAT, 0o600))
            if (file_id := path.stat().st_ino) != self._file_id:
                self._engine.dispose()
                self._file_id, self._is_ready = file_id, False
        except FileNotFoundError:
            advice = "`moodstream import FILE` or a worker makes one"
            raise StoreError(f"there is no store at {path}; {advice}") from None
        except OSError as error:
            raise StoreError(f"the store {path} cannot be opened: {error.strerror}") from None

    def _migrate(self, connection: Connection) -> None:
        if _version(connection) != schema.VERSION:
            if self.path:
                _use_wal(connection)
            _lock(connection)
            if self.searchable:
                self._upgrade(connection)
            else:
                _create_bare(connection)
        connection.commit()
        self._is_ready = True

    def _upgrade(self, connection: Connection) -> None:
        from alembic import command, config, util  # slow to import, and seldom needed

        tables = {*sql.inspect(connection).get_table_names()}
        if VERSION_TABLE not in tables and (taken := tables & schema.metadata.tables.keys()):
            raise StoreError(
                f"{self.name} has a table {min(taken)!r} of another program; "
                "give moodstream a database of its own"
            )
        settings = config.Config(attributes={"connection": connection})
        folder = str(Path(__file__).with_name("migrations"))
        settings.set_main_option("script_location", folder.replace("%", "%%"))
        try:
            command.upgrade(settings, "head")
        except util.CommandError:
            raise StoreError(f"{self.name} is from a later moodstream; upgrade this one") from None


def limit_reads(seconds: float | None) -> None:
    """Each later read of this task, and of the threads that it starts, may take so long."""
    _time_limit.set(seconds)


@contextmanager
def _until(connection: Connection, seconds: float | None) -> Iterator[None]:
    if seconds is None:
        yield
        return
    raw: Any = connection.connection.driver_connection
    end = time.monotonic() + seconds
    if is_sqlite(connection):
        raw.set_progress_handler(lambda: time.monotonic() > end, 200_000)
    else:
        connection.exec_driver_sql(f"SET LOCAL statement_timeout = {int(1000 * seconds)}")
    try:
        yield
    except sql.exc.OperationalError:
        if time.monotonic() < end:
            raise
        raise QueryTooSlow(f"that took over {seconds:g} s; narrow the time or the words") from None
    finally:
        if is_sqlite(connection):
            raw.set_progress_handler(None, 0)


def _sqlite(path: Path, lasting: bool) -> sql.Engine:
    engine = sql.create_engine(
        sql.URL.create("sqlite", database=str(path)),
        connect_args={"timeout": LOCK_SECONDS},
        hide_parameters=True,
        max_overflow=-1,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        # What a power cut takes back is read again from Kafka, since the offsets go with it.
        connection.execute(f"PRAGMA synchronous = {'NORMAL' if lasting else 'OFF'}")
        connection.execute(f"PRAGMA secure_delete = {'ON' if lasting else 'OFF'}")
        connection.execute("PRAGMA cache_size = -65536")
        connection.execute("PRAGMA wal_autocheckpoint = 16000")
        connection.execute("PRAGMA journal_size_limit = 134217728")

    return engine


def _postgresql(location: str) -> sql.Engine:
    try:
        url = sql.make_url(location)
    except (sql.exc.ArgumentError, ValueError):
        url = sql.URL.create("unclear")
    if url.get_backend_name() not in ("postgresql", "postgres"):
        raise StoreError("--store takes a file's path, or postgresql://USER:PASSWORD@HOST/DATABASE")
    defaults = {"connect_timeout": "10", "tcp_user_timeout": "60000", "client_encoding": "utf8"}
    return sql.create_engine(
        url.set(drivername="postgresql+psycopg", query=defaults | dict(url.query)),
        # A prepared plan would not know whether a term is rare or common.
        connect_args={"prepare_threshold": None},
        hide_parameters=True,
        pool_pre_ping=True,
        max_overflow=-1,
    )


def _use_wal(connection: Connection) -> None:
    """SQLite does not wait for this lock, which workers that start together all want."""
    for _ in range(10 * LOCK_SECONDS):
        try:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            return
        except sql.exc.OperationalError as error:
            if getattr(error.orig, "sqlite_errorcode", 0) != sqlite3.SQLITE_BUSY:
                raise
            time.sleep(0.1)


def _lock(connection: Connection) -> None:
    if is_sqlite(connection):
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        return
    # The second frees the lock if its holder freezes.
    for setting in ("lock_timeout", "idle_in_transaction_session_timeout"):
        connection.exec_driver_sql(f"SET LOCAL {setting} = '{LOCK_SECONDS}s'")
    connection.execute(sql.select(sql.func.pg_advisory_xact_lock(_WRITE_LOCK)))


def _version(connection: Connection) -> str | None:
    if not sql.inspect(connection).has_table(VERSION_TABLE):
        return None
    return connection.scalar(
        sql.select(sql.column("version_num")).select_from(sql.table(VERSION_TABLE))
    )


def _create_bare(connection: Connection) -> None:
    schema.metadata.create_all(connection)
    for name in ("verdicts_by_score", "verdicts_by_reach", "posts_by_lang", "posts_by_source_key"):
        connection.exec_driver_sql(f"DROP INDEX IF EXISTS {name}")


def is_sqlite(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"


def upsert(connection: Connection, table: Table, rows: list[dict[str, Any]]) -> None:
    """Rows that exist take the values given, and keep their others."""
    if rows:
        statement = (sqlite if is_sqlite(connection) else postgresql).insert(table)
        keys = table.primary_key.columns.keys()
        values = {name: statement.excluded[name] for name in rows[0] if name not in keys}
        connection.execute(statement.on_conflict_do_update(index_elements=keys, set_=values), rows)


def insert(connection: Connection, table: sql.TableClause, rows: list[dict[str, Any]]) -> None:
    """Through the driver: SQLAlchemy's work on each value is a fifth of storing a post."""
    if rows:
        names, mark = [*rows[0]], "?" if is_sqlite(connection) else "%s"
        columns, marks = ", ".join(f'"{name}"' for name in names), ", ".join([mark] * len(names))
        statement = f"INSERT INTO {table.name} ({columns}) VALUES ({marks})"
        connection.exec_driver_sql(statement, [*map(itemgetter(*names), rows)])


def get_state(connection: Connection, name: str, default: Any = None) -> Any:
    found = connection.scalar(sql.select(schema.state.c.value).where(schema.state.c.name == name))
    return default if found is None else json.loads(found)


def set_state(connection: Connection, **values: Any) -> None:
    rows = [{"name": name, "value": json.dumps(value)} for name, value in values.items()]
    upsert(connection, schema.state, rows)


def now_ms() -> int:
    return int(time.time() * 1000)
