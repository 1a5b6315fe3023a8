"""Reading a job's draws back, a chunk at a time."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from sqlalchemy import select

from coexpo.numerics.arrays import Floats
from coexpo_store import codec
from coexpo_store.database import Database
from coexpo_store.errors import NotFound
from coexpo_store.tables import chains, draw_chunks


def _lengths(database: Database, job_id: str) -> list[int]:
    with database.read() as db:
        lengths = list(db.scalars(select(chains.c.draws).filter_by(job_id=job_id).order_by(chains.c.number)))
    if not lengths:
        raise NotFound("job")
    return lengths


def _chain(database: Database, job_id: str, chain: int, length: int) -> Iterator[Floats]:
    first = 0
    while first < length:
        with database.read() as db:
            data = db.scalar(select(draw_chunks.c.data).filter_by(job_id=job_id, chain=chain, first_draw=first))
        if data is None:
            raise NotFound("job")
        yield (draws := codec.decode(data))
        first += len(draws)


def chunks(database: Database, job_id: str) -> Iterator[tuple[int, Floats]]:
    """Each chunk with its chain's number, in order of chain and draw."""
    for chain, length in enumerate(_lengths(database, job_id)):
        for draws in _chain(database, job_id, chain, length):
            yield chain, draws


def save(database: Database, job_id: str, path: Path) -> None:
    """Write the draws of chains of equal length as one array file (chains, draws, columns), a chunk at a time."""
    count, length = len(lengths := _lengths(database, job_id)), lengths[0]

    def write(chain: int) -> None:
        with path.open("r+b") as file:
            for number, draws in enumerate(_chain(database, job_id, chain, length)):
                if not number:  # only a chunk tells the width, so every chain writes the same header
                    shape = count, length, draws.shape[1]
                    header = {"descr": draws.dtype.str, "fortran_order": False, "shape": shape}
                    np.lib.format.write_array_header_1_0(file, header)
                    file.seek(chain * length * draws[0].nbytes, os.SEEK_CUR)
                file.write(draws.data)

    path.write_bytes(b"")
    with ThreadPoolExecutor(2) as pool:  # the job's chains have ended, so a core is usually free
        list((pool.map if length > 10_000 else map)(write, range(count)))
