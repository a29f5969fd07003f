_target_: harness.metrics.language.word_perplexity
family: accuracy
title: Word perplexity
description: Perplexity per space-separated word. Comparable across tokenisers.
direction: lower
range: [1, null]
level: cell
runs_with: named
