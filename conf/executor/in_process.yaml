_target_: harness.runner.executors.InProcess
