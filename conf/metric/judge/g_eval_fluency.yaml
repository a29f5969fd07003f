_target_: harness.judging.metrics.rate
title: Fluency (G-Eval)
description: A judge's probability-weighted score for how grammatical and natural the answer is.
range: [1, 5]
level: cell
runs_with: named
args:
  criterion: ${judging.fluency}
  template: ${judging.g_eval}
