"""The draws as CSV, Parquet or netCDF, written a piece at a time.

A run that did not converge says so in each: in a `converged` column of zeros, or in the netCDF attributes.
"""

import io
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING, Literal

import numpy as np

from coexpo.numerics.arrays import Floats
from coexpo.presentation.formatting import distinct, inert
from coexpo.schemas.summary import Summary

if TYPE_CHECKING:
    import polars as pl

DrawsFormat = Literal["csv", "parquet", "netcdf"]
Chunks = Iterable[tuple[int, Floats]]
"""Pairs of a chain's number and some of its draws (draws x columns), in order of chain and draw."""

CELLS_AT_ONCE = 1_000_000
ROW_GROUP_CELLS = 4_000_000
DRAWS_EXTENSIONS: dict[str, DrawsFormat] = {"csv": "csv", "parquet": "parquet", "nc": "netcdf"}
RESERVED = ("chain", "draw", "copy", "converged")


def write_draws(target: Path | IO[bytes], format: DrawsFormat, summary: Summary, chunks: Chunks) -> None:
    """Write to a path or to an open file, which for netCDF must be readable and seekable too."""
    if isinstance(target, Path):
        with target.open("w+b") as file:
            write_draws(file, format, summary, chunks)
    elif format == "csv":
        target.writelines(csv_pieces(summary, chunks))
    else:
        {"parquet": _write_parquet, "netcdf": _write_netcdf}[format](target, summary, chunks)


def csv_pieces(summary: Summary, chunks: Chunks) -> Iterator[bytes]:
    """The CSV file in pieces. Each number has the digits that give back the same float."""
    names = distinct(map(inert, summary.columns), RESERVED)
    for number, frame in enumerate(_frames(summary, names, chunks)):
        piece = io.BytesIO()
        frame.write_csv(piece, include_header=number == 0)
        yield piece.getvalue()


def _write_parquet(file: IO[bytes], summary: Summary, chunks: Chunks) -> None:
    from polars.io.plugins import register_io_source

    frames = _frames(summary, distinct(summary.columns, RESERVED), chunks)
    first = next(frames)
    source = register_io_source(lambda *_: itertools.chain([first], frames), schema=first.schema)
    source.sink_parquet(
        file,
        compression="snappy",
        row_group_size=max(1, ROW_GROUP_CELLS // first.width),
        metadata=_attributes(summary),
    )


def _write_netcdf(file: IO[bytes], summary: Summary, chunks: Chunks) -> None:
    """ArviZ's layout: a `posterior` group in which `effect` and `coefficient` have a labelled last dimension."""
    import h5netcdf
    import h5py

    blocks = {"effect": ("exposure", "exposures"), "coefficient": ("covariate", "covariates")}
    blocks |= {"shrunk": ("shrunk_term", "shrunk")}
    labelled = {name: (label, slice(*summary.layout[of])) for name, (label, of) in blocks.items() if summary.block(of)}
    single = [*summary.block("intercept"), *summary.block("hyperparameters")]
    taken = (*RESERVED, "effect", "exposure", "coefficient", "covariate", "shrunk", "shrunk_term")
    scalars = distinct((summary.columns[column].replace("/", "_") for column in single), taken)
    chains = summary.diagnostics.chains * summary.data.copies
    with h5netcdf.File(file, "w") as root:
        posterior = root.create_group("posterior")
        posterior.attrs.update(_attributes(summary))
        for dimension, size in (("chain", chains), ("draw", summary.diagnostics.draws)):
            posterior.dimensions[dimension] = size
            posterior.create_variable(dimension, (dimension,), data=np.arange(size))
        variables: list[tuple[h5netcdf.Variable, slice | int]] = []
        for name, (dimension, columns) in labelled.items():
            labels = summary.columns[columns]
            posterior.dimensions[dimension] = len(labels)
            posterior.create_variable(dimension, (dimension,), h5py.string_dtype())[:] = np.array(labels, dtype=object)
            variables.append((posterior.create_variable(name, ("chain", "draw", dimension), float), columns))
        for column, name in zip(single, scalars, strict=True):
            variables.append((posterior.create_variable(name, ("chain", "draw"), float), column))
        if summary.data.copies > 1:
            posterior.create_variable("copy", ("chain",), data=np.arange(chains) // summary.diagnostics.chains)
            posterior.attrs["coordinates"] = "copy"
        for chain, start, piece in _pieces(chunks):
            for variable, place in variables:
                variable[chain, start : start + len(piece)] = piece[:, place]


def _frames(summary: Summary, names: list[str], chunks: Chunks) -> Iterator["pl.DataFrame"]:
    import polars as pl

    for chain, start, piece in _pieces(chunks):
        size = len(piece)
        columns = {"chain": np.full(size, chain), "draw": np.arange(start, start + size)}
        if summary.data.copies > 1:
            columns["copy"] = np.full(size, chain // summary.diagnostics.chains)
        columns |= zip(names, np.ascontiguousarray(piece.T), strict=True)
        if not summary.converged:
            columns["converged"] = np.zeros(size, dtype=int)
        yield pl.DataFrame(columns)


def _pieces(chunks: Chunks) -> Iterator[tuple[int, int, Floats]]:
    """Pieces of bounded size, each with its chain and the number of its first draw."""
    written: dict[int, int] = {}
    for chain, chunk in chunks:
        rows = max(1, CELLS_AT_ONCE // chunk.shape[1])
        offset = written.get(chain, 0)
        for start in range(0, len(chunk), rows):
            yield chain, offset + start, chunk[start : start + rows]
        written[chain] = offset + len(chunk)


def _attributes(summary: Summary) -> dict[str, str]:
    return {
        "inference_library": "coexpo",
        "inference_library_version": summary.provenance.version,
        "converged": str(summary.converged).lower(),
        "verdict": summary.diagnostics.verdict,
        "data_hash": summary.provenance.data_hash,
        "spec": summary.spec.model_dump_json(by_alias=True, exclude_none=True),
    }
