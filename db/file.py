"""The SQLite file: recognising it, transactions, and its failures as plain messages."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, NullPool, create_engine, event
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import DBAPIError

from db.errors import DatabaseError
from db.schema import APPLICATION_ID, FORMAT

LOCK_WAIT_S = 60.0
"""Long enough for a campaign to outwait another process's largest import."""

_LARGEST_CHECKED_BYTES = 100e6
_KEPT_JOURNAL_BYTES = 16_000_000
_CAUSES = {
    sqlite3.SQLITE_FULL: "cannot grow: the disk is full. What was stored is safe; free some space",
    sqlite3.SQLITE_IOERR: "met a disk error; check that the disk is attached and not full",
    sqlite3.SQLITE_BUSY: "is locked by another program; close that, or wait, and try again",
    sqlite3.SQLITE_READONLY: "is read-only here, so nothing can be stored in it",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened; check its folder and permissions",
    sqlite3.SQLITE_NOTADB: "is not a vlplab database; choose another file with --db",
    sqlite3.SQLITE_CORRUPT: "is damaged; restore a copy, or try `.recover` in the sqlite3 shell",
}


class DatabaseFile:
    """One connection, for one thread at a time."""

    def __init__(self, path: Path, create: bool, read_only: bool):
        self.path = path
        if not path.is_file() and not create:
            raise DatabaseError(
                f"there is no database at {path}; choose one with --db, "
                "or start one with `vlplab collect` or `vlplab import`"
            )
        with self._explained():
            if self._has_journal():
                # Closing a writable connection would fold the journal into a file that we refuse.
                with closing(self._connect("mode=ro")) as onlooker:
                    self._format(onlooker, create)
            self._sqlite = self._connect(self._access(create, read_only))
            engine = create_engine(
                "sqlite://",
                creator=lambda: self._sqlite,
                poolclass=NullPool,
                isolation_level="AUTOCOMMIT",
                json_serializer=to_json,
            )
            event.listen(engine, "handle_error", _stay_connected)
            self._connection = engine.connect()
            try:
                self._prepare(create, read_only)
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        self._connection.close()

    def writing(self) -> AbstractContextManager[Connection]:
        """Store everything in the block durably, or nothing. An inner block joins the outer."""
        return self._transaction("BEGIN IMMEDIATE")

    def reading(self) -> AbstractContextManager[Connection]:
        """See one moment's contents throughout the block."""
        return self._transaction("BEGIN")

    def rows(self, query: Any) -> list[Any]:
        with self.reading() as connection:
            return list(connection.execute(query))

    def write(self, statement: Any) -> None:
        with self.writing() as connection:
            connection.execute(statement)

    def cursor(self) -> AbstractContextManager[sqlite3.Cursor]:
        """Give the driver's own cursor, for bulk rows, inside `reading` or `writing`."""
        return closing(self._sqlite.cursor())

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        with self._explained():
            if self._sqlite.in_transaction:
                yield self._connection
                return
            try:
                self._sqlite.execute(begin)
                yield self._connection
                self._sqlite.commit()
            except BaseException:
                with suppress(sqlite3.Error):
                    self._sqlite.rollback()
                raise

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, sqlite3.Error) as error:
            original = getattr(error, "orig", error)
            code = getattr(original, "sqlite_errorcode", 0) & 0xFF
            cause = _CAUSES.get(code, f"cannot be used: {original}")
            raise DatabaseError(f"{self.path} {cause}") from error

    def _has_journal(self) -> bool:
        return Path(f"{self.path.resolve()}-wal").exists() and self.path.exists()

    def _access(self, create: bool, read_only: bool) -> str:
        """Choose SQLite's open mode. Even a reader opens for writing, to tidy the journal away."""
        file = self.path.resolve()
        if not read_only or (os.access(file, os.W_OK) and os.access(file.parent, os.W_OK)):
            return "mode=rwc" if create else "mode=rw"
        return "mode=ro" if self._has_journal() else "immutable=1"

    def _connect(self, access: str) -> sqlite3.Connection:
        return sqlite3.connect(
            f"{self.path.resolve().as_uri()}?{access}",
            uri=True,
            timeout=LOCK_WAIT_S,
            isolation_level=None,
            check_same_thread=False,
        )

    def _format(self, sqlite: sqlite3.Connection, may_be_empty: bool) -> int:
        """Return the file's format, 0 if it is empty; refuse one that is newer or not ours."""
        owner, tables = sqlite.execute(
            "SELECT application_id, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id"
        ).fetchone()
        if may_be_empty and not owner and not tables:
            return 0
        if owner != APPLICATION_ID:
            raise DatabaseError(f"{self.path} {_CAUSES[sqlite3.SQLITE_NOTADB]}")
        (revision,) = sqlite.execute("SELECT max(version_num) FROM alembic_version").fetchone()
        if not str(revision).isdecimal() or int(revision) > FORMAT:
            raise DatabaseError(
                f"{self.path} has format {revision}, from a newer vlplab; this one reads up to "
                f"format {FORMAT}. Upgrade vlplab"
            )
        return int(revision)

    def _prepare(self, create: bool, read_only: bool) -> None:
        run = self._sqlite.execute
        found = self._format(self._sqlite, create)
        is_checked = not read_only and self.path.stat().st_size < _LARGEST_CHECKED_BYTES
        if is_checked and run("PRAGMA quick_check(1)").fetchall() != [("ok",)]:
            raise DatabaseError(f"{self.path} {_CAUSES[sqlite3.SQLITE_CORRUPT]}")
        run("PRAGMA synchronous=FULL")
        run("PRAGMA fullfsync=ON")
        if found < FORMAT:
            from db.migrations import upgrade

            with self.writing() as connection:
                upgrade(connection)
                run(f"PRAGMA application_id={APPLICATION_ID}")
        if read_only:
            run("PRAGMA query_only=ON")
        else:
            run("PRAGMA journal_mode=WAL")
            run(f"PRAGMA journal_size_limit={_KEPT_JOURNAL_BYTES}")
            run("PRAGMA foreign_keys=ON")


def _stay_connected(context: ExceptionContext) -> None:
    """Keep the connection through Ctrl-C, after which a campaign still has its status to store."""
    context.is_disconnect = False


def to_json(value: Any, indent: int | None = None) -> str:
    """Write JSON, taking numpy's arrays and numbers as plain ones."""
    return json.dumps(value, indent=indent, default=lambda array: array.tolist())
