"""Run model-written code against tests, and grow or reduce the tests."""
