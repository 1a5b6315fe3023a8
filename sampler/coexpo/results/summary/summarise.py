"""The summary as a whole."""

from typing import cast

from coexpo.design.design import Design
from coexpo.diagnostics.same_effect import same_effect
from coexpo.mcmc.stopping import Conflicts, Verdict, final_verdict
from coexpo.numerics.arrays import Floats
from coexpo.numerics.blas import one_thread
from coexpo.results.intervals import prior_ranges
from coexpo.results.summary import cautions
from coexpo.results.summary.dispersion import dispersion
from coexpo.results.summary.parameters import describe_columns
from coexpo.schemas.summary import Data, Diagnostics, Exposure, Provenance, Summary, Timing
from coexpo.spec import Spec
from coexpo.version import __version__


@one_thread
def summarise(
    design: Design, draws: Floats, timing: Timing, verdict: Verdict | None = None, conflicts: Conflicts = ()
) -> Summary:
    """Summarise draws of shape (chains * copies, draws, columns). The `verdict` that stopped them saves work."""
    if verdict is None or verdict.diagnostics is None:
        verdict = final_verdict(design, draws, conflicts)
    assert verdict.diagnostics is not None
    assert design.spec.sampling.seed is not None
    model, length = design.model, draws.shape[1]
    family, copies = model.family, len(model.copies)
    columns = describe_columns(design, draws, verdict.diagnostics)
    layout = {name: (places.start, places.stop) for name, places in model.layout.items()}
    blocks = {name: columns[start:stop] for name, (start, stop) in layout.items()}
    exposures = cast(list[Exposure], blocks["exposures"])
    effects, units = draws[:, :, slice(*layout["exposures"])], model.effects.units
    spread = dispersion(model, draws)
    said = cautions.convergence(design, length, verdict)
    found = [*[said] * (not verdict.converged), *cautions.conflict(design, conflicts, verdict.modes), *design.cautions]
    found += cautions.about_results(design, draws, exposures, spread)
    return Summary(
        family=family.name,
        prior=model.effects.model.name,
        measure=family.measure,
        exposures=exposures,
        shrunk=blocks["shrunk"],
        covariates=blocks["covariates"],
        intercept=next(iter(blocks["intercept"]), None),
        hyperparameters=dict(zip(model.hyperparameters, blocks["hyperparameters"], strict=True)),
        same_effect=same_effect(effects, units).tolist() if model.effects.model.clusters else None,
        prior_ranges=prior_ranges(model.effects, [each.name for each in exposures], family.ratio),
        layout=layout,
        columns=list(design.columns),
        data=Data(
            rows_used=design.flow.rows_used,
            rows_dropped=design.flow.rows_dropped,
            events=design.flow.events,
            copies=copies,
            survey=design.flow.survey,
            groupings=design.flow.groupings,
        ),
        diagnostics=Diagnostics(
            converged=verdict.converged,
            verdict=said.detail,
            warnings=[caution.detail for caution in found],
            cautions=found,
            chains=len(draws) // copies,
            draws=length,
            max_rhat=max((c.rhat for c in columns if c.rhat is not None), default=None),
            min_ess_bulk=min((c.ess_bulk for c in columns if c.ess_bulk is not None), default=None),
            min_ess_tail=min((c.ess_tail for c in columns if c.ess_tail is not None), default=None),
            dispersion=spread.pearson if spread else None,
        ),
        timing=timing,
        spec=_with_length(design.spec, length),
        provenance=Provenance(data_hash=design.data_hash, seed=design.spec.sampling.seed, version=__version__),
    )


def _with_length(spec: Spec, draws: int) -> Spec:
    most = spec.sampling.max_draws
    return spec.replace(sampling=spec.sampling.replace(draws=draws, max_draws=most and max(most, draws)))
