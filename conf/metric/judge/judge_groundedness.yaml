_target_: harness.judging.metrics.rate
title: Groundedness (judged)
description: A judge's score for how well the material given supports the answer.
range: [1, 5]
level: cell
runs_with: named
args:
  criterion: ${judging.groundedness}
  template: ${judging.rubric}
