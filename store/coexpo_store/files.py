"""Files stored in the database in chunks, so that no process holds a whole one and workers share no disk."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

from sqlalchemy import Connection, Table, insert, select

from coexpo_store.codec import CHUNK_BYTES
from coexpo_store.database import Database
from coexpo_store.errors import NotFound


def write(tx: Connection, chunks: Table, owner_id: str, file: Path) -> None:
    """Store a file. Its last chunk is short, if need be empty, which is how a reader knows that it has them all."""
    with file.open("rb") as source:
        for number in count():
            data = source.read(CHUNK_BYTES)
            tx.execute(insert(chunks), {"owner_id": owner_id, "number": number, "data": data})
            if len(data) < CHUNK_BYTES:
                return


def read(database: Database, chunks: Table, owner_id: str) -> Iterator[bytes]:
    """Read a file back. No connection is held between chunks, since a download can be slow."""
    for number in count():
        with database.read() as db:
            data = db.scalar(select(chunks.c.data).filter_by(owner_id=owner_id, number=number))
        if data is None:
            raise NotFound("file")
        yield data
        if len(data) < CHUNK_BYTES:
            return
