_target_: harness.perturbations.robustness.extra_space
family: robustness
description: Doubles every space.
args:
  spaces: 2
