_target_: harness.metrics.efficiency.training_co2_cost
family: efficiency
title: Training CO2 (tonnes)
description: Training energy times the grid's carbon intensity.
direction: lower
range: [0, null]
level: cell
runs_with: request
estimate: true
