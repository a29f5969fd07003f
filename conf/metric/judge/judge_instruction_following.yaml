_target_: harness.judging.metrics.rate
title: Instruction following (judged)
description: A judge's score for how closely the answer does what was asked.
range: [1, 5]
level: cell
runs_with: named
args:
  criterion: ${judging.instruction_following}
  template: ${judging.rubric}
