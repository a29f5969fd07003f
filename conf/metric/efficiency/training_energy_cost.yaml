_target_: harness.metrics.efficiency.training_energy_cost
family: efficiency
title: Training energy (MWh)
description: Accelerators times rated power, hours and data-centre overhead.
direction: lower
range: [0, null]
level: cell
runs_with: request
estimate: true
