_target_: harness.judging.metrics.rate
title: Coherence (judged)
description: A judge's score for how well the answer holds together.
range: [1, 5]
level: cell
runs_with: named
args:
  criterion: ${judging.coherence}
  template: ${judging.rubric}
