_target_: harness.judging.metrics.rate
title: Instruction following (G-Eval)
description: A judge's probability-weighted score for how closely the answer does what was asked.
range: [1, 5]
level: cell
runs_with: named
args:
  criterion: ${judging.instruction_following}
  template: ${judging.g_eval}
