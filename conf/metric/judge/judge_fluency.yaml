_target_: harness.judging.metrics.rate
title: Fluency (judged)
description: A judge's score for how grammatical and natural the answer is.
range: [1, 5]
level: cell
runs_with: named
args:
  criterion: ${judging.fluency}
  template: ${judging.rubric}
