"""The connection to SQLite, and the one way to write to it."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from flask_sqlalchemy import SQLAlchemy
from sqlalchemy import Double, MetaData
from sqlalchemy.orm import DeclarativeBase, registry

from .state import memory


class Base(DeclarativeBase):
    # SQLite migrations can only alter constraints that have names.
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    # SQLAlchemy 2.0 would take Float.
    registry = registry(metadata=metadata, type_annotation_map={float: Double})


db = SQLAlchemy(model_class=Base, session_options={"expire_on_commit": False})

_write_lock = threading.RLock()


def make_durable(connection: sqlite3.Connection, _record: object) -> None:
    """Make a commit survive a power cut, and let readers carry on during a write."""
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "fullfsync=ON", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")


@contextmanager
def writing() -> Iterator[None]:
    """Run one transaction, which sees the latest state and runs alone. Nested ones join the outermost.

    Do slow work before entering: every other write waits for this one.
    """
    if db.session.info.get("writing"):
        yield
        return
    with _write_lock:
        db.session.info["writing"] = True
        db.session.expire_all()
        try:
            yield
            db.session.commit()
        except BaseException:
            db.session.rollback()
            raise
        finally:
            db.session.info["writing"] = False
    memory().notifier.announce()
