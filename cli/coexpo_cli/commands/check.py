"""The commands that come before a fit: `coexpo example`, `describe`, `check` and `preview`."""

import json
from collections import Counter
from pathlib import Path
from shlex import quote
from typing import Annotated

import typer

from coexpo.errors import InputError, refusal
from coexpo.priors.models import DEFAULT_PRIOR
from coexpo.wording import counted
from coexpo_cli import flags
from coexpo_cli.flags import ReadFlags, SpecFlags, load_object, non_empty
from coexpo_cli.options import AsJson, Data, with_flag_groups
from coexpo_cli.outputs import print_tables, require_writable
from coexpo_cli.runtime import ExitCode, connect, open_dataset, phrasing, preload, print_note


def example(folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to write.")] = Path()) -> None:
    """Write two simulated cohorts and a spec for each, to try coexpo on."""
    from coexpo import example, example_births

    data, spec = folder / example.FILE_NAME, folder / "spec.json"
    births, births_spec = folder / example_births.FILE_NAME, folder / "births.json"
    specs = {spec: example.SPEC, births_spec: example_births.SPEC}
    files = {data: example.herbicides(), births: example_births.births()}
    files |= {path: json.dumps(content, indent=2).encode() + b"\n" for path, content in specs.items()}
    for path, content in files.items():
        if path.exists() and path.read_bytes() != content:
            raise refusal("file_exists", f"{path} exists, and is not the example's. Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for path, content in files.items():
        path.write_bytes(content)
    typer.echo(
        f"Wrote {data} with {spec}, and {births} with {births_spec}.\nThe data are SIMULATED.\n"
        f"Herbicides: {example.ROWS:,} people and 18 correlated herbicides, of which only herbicide_02 and "
        f"herbicide_09 have an effect.\nBirths: {example_births.ROWS:,} babies; {example_births.TRUTH}.\n"
        f"Next: coexpo fit {quote(str(data))} --spec {quote(str(spec))}"
    )


@with_flag_groups
def describe(data: Data, read: ReadFlags, as_json: AsJson = False) -> None:
    """Show how a file is read, and each column's type, missing count, and range or levels."""
    options = read.options()
    with connect() as client, open_dataset(client, data, options) as stored:
        from coexpo.results.design_tables import dataset_table
        from coexpo.table.description import Description

    if as_json:
        typer.echo(stored.model_dump_json(indent=2, include=set(Description.model_fields)))
    else:
        print_tables([dataset_table(stored)])


@with_flag_groups
def check(data: Data, model: SpecFlags, read: ReadFlags, as_json: AsJson = False) -> None:
    """Show the rows and terms that a fit would use, or every problem in its way, without fitting."""
    preload()
    spec, options = model.build(), read.options()
    with connect() as client, open_dataset(client, data, options) as stored:
        from coexpo.results.design_tables import flow_table, terms_table

        found = client.check(stored, spec)
    if as_json:
        typer.echo(found.model_dump_json(indent=2))
        raise typer.Exit(0 if found.ok else ExitCode.BAD_INPUT)
    if not (found.ok and found.flow):
        raise InputError(*found.problems)
    print_tables([flow_table(found.flow), terms_table(found.exposures, found.covariates)])
    for kind, count in Counter(term.kind for term in found.shrunk).items():
        typer.echo(f"Shrunk toward zero: {counted(count, kind)}.")
    typer.echo()
    for caution in found.cautions:
        print_note(f"Warning: {phrasing.get().text(caution)}")
    typer.echo(f"Ready to fit: the family is {found.family}.")


def preview(
    exposures: Annotated[int, flags.model("N", "How many exposures there will be.")],
    prior: flags.PriorFlag = None,
    binary: Annotated[int, flags.model("N", "How many of them are 0/1. The rest are per SD.", "--flags")] = 0,
    ratio_range: flags.RatioRangeFlag = None,
    difference_range: flags.DifferenceRangeFlag = None,
    concentration: Annotated[float | None, flags.model("X", "SP1, SP2: fix it at this.")] = None,
    null_probability: Annotated[float | None, flags.model("P", "SP2: fix it at this.")] = None,
    spec: Annotated[Path | None, flags.model("FILE", "Take the prior and the family from this spec.")] = None,
    family: flags.FamilyFlag = None,
    outcome_sd: Annotated[float | None, flags.design("X", "Gaussian: the outcome's standard deviation.")] = None,
    save: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw it, as .svg, .pdf or .png.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show what a prior says before any data: the range of effects, the clusters and the share of zeros."""
    preload()
    written = load_object(spec)
    stated = written.get("prior", DEFAULT_PRIOR)
    stated = (stated if isinstance(stated, dict) else {"model": stated}) | non_empty(
        model=prior and prior.upper(),
        ratio_range=ratio_range,
        difference_range=difference_range,
        concentration=concentration,
        null_probability=null_probability,
    )
    family = family or written.get("family") or ("gaussian" if difference_range or outcome_sd else None)
    fields = non_empty(prior=stated, exposures=exposures, flags=binary, family=family, outcome_sd=outcome_sd)
    if save:
        require_writable(save)
    with connect() as client:
        found = client.preview(**fields)
        typer.echo(found.model_dump_json(indent=2) if as_json else "\n".join(found.statements))
        if save:
            client.prior_figure(**fields).save(save)
            print_note(f"Saved {save}.")
