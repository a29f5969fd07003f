_target_: harness.perturbations.robustness.space
family: robustness
description: Puts one to three spaces between words.
args:
  most: 3
