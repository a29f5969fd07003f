_target_: harness.perturbations.robustness.lowercase
family: robustness
description: Writes everything in lower case.
