_target_: harness.metrics.ranking.ndcg
family: accuracy
title: NDCG@10
description: Discounted relevance of the top 10 passages, as a share of the best possible.
direction: higher
range: [0, 1]
runs_with: named
args: {depth: 10}
