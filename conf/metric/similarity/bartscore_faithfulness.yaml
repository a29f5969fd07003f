_target_: harness.metrics.similarity.bartscore_faithfulness
title: BARTScore faithfulness
description: Mean log-probability of the output given the input. It needs no reference.
runs_with: named
range: [null, 0]
level: cell
args: ${similarity.bartscore}
