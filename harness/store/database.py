"""Opening the file safely, and transactions that several processes can share."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sqlite_utils import Database

from harness.errors import HarnessError, InputError
from harness.store.migrations import APPLICATION_ID, migrations

_LOCK_WAIT_SECONDS = 600


class StorageError(HarnessError):
    """The database cannot be written, so going on would lose work."""


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def connect(path: Path, create: bool) -> Database:
    """Open our database and bring it up to date. Any other file is refused untouched."""
    if not create and not path.is_file():
        raise InputError(
            f"There is no database at {path}. Run `harness run` first, or name one with db=FILE."
        )
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # The default rollback journal stays: WAL is unsafe on network file systems.
        connection = sqlite3.connect(
            path, timeout=_LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
        )
    except (OSError, sqlite3.Error) as error:
        raise InputError(f"Cannot open the database {path}: {error}. Name another with db=FILE.") from error
    try:
        db = _checked(connection, path)
        db.execute("pragma foreign_keys = on")
        if migrations.pending(db):
            with transaction(db):
                migrations.apply(db)
    except BaseException:
        connection.close()
        raise
    return db


def _checked(connection: sqlite3.Connection, path: Path) -> Database:
    foreign = InputError(
        f"{path} is not a harness database, and was left as it is. Name another with db=FILE."
    )
    try:
        # One statement, so that another process cannot create the schema between the two readings.
        application, tables = connection.execute(
            "select application_id, (select count(*) from sqlite_master) from pragma_application_id"
        ).fetchone()
    except sqlite3.OperationalError as error:
        raise StorageError(f"Cannot read the database {path}: {error}.") from error
    except sqlite3.DatabaseError as error:
        raise foreign from error
    # SQLite takes a file of a single byte for an empty database.
    if (application != APPLICATION_ID and (application or tables)) or path.stat().st_size == 1:
        raise foreign
    db = Database(connection, execute_plugins=False)
    known = {step.name for step in migrations.pending(Database(memory=True, execute_plugins=False))}
    if any(step.name not in known for step in migrations.applied(db)):
        raise InputError(
            f"{path} was written by a newer version of harness, and was left as it is. "
            "Upgrade harness, or name another file with db=FILE."
        )
    return db


@contextmanager
def transaction(db: Database) -> Iterator[None]:
    """All or nothing. The write lock is taken at the start: a deferred one fails instead of waiting."""
    try:
        db.conn.execute("begin immediate")
        yield
        db.conn.execute("commit")
    except BaseException as error:
        db.conn.rollback()
        if isinstance(error, sqlite3.DatabaseError) and not isinstance(error, sqlite3.IntegrityError):
            raise StorageError(
                f"Cannot write to the database: {error}. What was saved is safe. Check that the disk has room "
                "and the file is writable, then run the same command to go on."
            ) from error
        raise


def insert(db: Database, table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Add the rows that are not there yet."""
    slots = ", ".join("?" * len(columns))
    db.conn.executemany(
        f"insert into {table} ({', '.join(columns)}) values ({slots}) on conflict do nothing", rows
    )
