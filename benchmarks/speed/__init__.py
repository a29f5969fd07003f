"""harness beside lm-evaluation-harness, on the same model, prompts and threads. Run `make bench`."""
