_target_: harness.metrics.language.logprob_per_byte
family: accuracy
title: Log-probability per byte
description: Natural log-probability of the text for each of its UTF-8 bytes.
direction: higher
range: [null, 0]
level: cell
runs_with: named
