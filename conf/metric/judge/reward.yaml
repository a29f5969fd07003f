_target_: harness.judging.metrics.reward
title: Reward
description: A reward model's mean score, on that model's own scale.
level: cell
runs_with: named
