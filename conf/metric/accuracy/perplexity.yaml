_target_: harness.metrics.language.perplexity
family: accuracy
title: Perplexity
description: Perplexity per token. Comparable only between models that share a tokeniser.
direction: lower
range: [1, null]
level: cell
runs_with: named
