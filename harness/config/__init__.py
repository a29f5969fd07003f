"""Overrides and YAML files become checked, frozen cells. No DictConfig leaves this stage."""

from harness.config.library import read_group
from harness.config.matrix import Plan, compose, workspace
from harness.config.overrides import quote
from harness.config.vocabulary import choices_for, top_level_keys

__all__ = ["Plan", "choices_for", "compose", "quote", "read_group", "top_level_keys", "workspace"]
