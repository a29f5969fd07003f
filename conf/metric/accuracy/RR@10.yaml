_target_: harness.metrics.ranking.reciprocal_rank
family: accuracy
title: RR@10
description: One over the rank of the first relevant passage, or 0 if it is not in the top 10.
direction: higher
range: [0, 1]
runs_with: named
args: {depth: 10}
