_target_: harness.metrics.language.bits_per_byte
family: accuracy
title: Bits per byte
description: Bits needed for each UTF-8 byte of the text. Comparable across tokenisers.
direction: lower
range: [0, null]
level: cell
runs_with: named
