"""The structured configs: frozen dataclasses that every YAML file and override is checked against.

A field named `target` is written `_target_` in YAML. `__post_init__` raises ValueError for a bad value,
and the config stage adds the file and key to the message.
"""
