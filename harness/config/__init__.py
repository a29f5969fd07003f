"""Overrides and YAML files become checked, frozen cells. Nothing of Hydra's or OmegaConf's leaves this stage."""

from harness.config.library import read_group
from harness.config.matrix import Plan, compose, workspace
from harness.config.overrides import quote

__all__ = ["Plan", "compose", "quote", "read_group", "workspace"]
