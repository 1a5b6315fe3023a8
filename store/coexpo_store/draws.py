"""Reading a job's draws back, a chunk at a time."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sqlalchemy import select

from coexpo.model import Floats
from coexpo_store import codec
from coexpo_store.database import Database
from coexpo_store.refusals import NotFound
from coexpo_store.tables import chains, draw_chunks


def _lengths(database: Database, job_id: str) -> list[int]:
    with database.read() as db:
        lengths = list(db.scalars(select(chains.c.draws).filter_by(job_id=job_id).order_by(chains.c.number)))
    if not lengths:
        raise NotFound("job")
    return lengths


def chunks(database: Database, job_id: str) -> Iterator[tuple[int, Floats]]:
    """Each chunk with its chain's number, in order of chain and draw."""
    for chain, length in enumerate(_lengths(database, job_id)):
        first = 0
        while first < length:
            with database.read() as db:
                data = db.scalar(select(draw_chunks.c.data).filter_by(job_id=job_id, chain=chain, first_draw=first))
            if data is None:
                raise NotFound("job")
            draws = codec.decode(data)
            yield chain, draws
            first += len(draws)


def save(database: Database, job_id: str, path: Path) -> None:
    """Write the draws of chains of equal length as one array file (chains, draws, columns), a chunk at a time."""
    lengths = _lengths(database, job_id)
    with path.open("wb") as file:
        for _, draws in chunks(database, job_id):
            if not file.tell():
                shape = (len(lengths), lengths[0], draws.shape[1])
                header = {"descr": draws.dtype.str, "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(file, header)
            file.write(draws.data)
