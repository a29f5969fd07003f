"""Backends: each answers requests for one kind of model."""
