"""Rewritten copies of instances, for robustness and fairness."""

from harness.perturbations.copies import perturb

__all__ = ["perturb"]
