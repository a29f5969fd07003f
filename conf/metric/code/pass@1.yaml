_target_: harness.execution.pass_at_k.pass_at_k
family: accuracy
title: pass@1
description: The share of samples that pass every test.
direction: higher
range: [0, 1]
level: cell
runs_with: named
args: {k: 1, execution: "${execution}"}
