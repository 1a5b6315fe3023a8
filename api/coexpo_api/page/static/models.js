// The families and the priors, as the service describes them.

export let families, priors, defaultPrior;

export const keepModels = (models) => ({ families, priors, default_prior: defaultPrior } = models);

/** Until a family is chosen, effects are taken for ratios. */
export const hasRatios = (family) => families[family]?.ratio ?? true;
