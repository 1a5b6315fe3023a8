"""The priors of the exposures' effects: `models` names them, and `samplers` has the code that moves each."""
