_target_: harness.judging.metrics.rate
title: Relevance (judged)
description: A judge's score for how well the answer keeps to what matters.
range: [1, 5]
level: cell
runs_with: named
args:
  criterion: ${judging.relevance}
  template: ${judging.rubric}
