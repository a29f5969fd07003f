"""From the Hub, URLs, users' files and generators to instances."""

from harness.sources.fetching import DataFiles, fetch_url
from harness.sources.loading import load
from harness.sources.mirroring import write_mirror
from harness.sources.opening import Published, find_file, published

__all__ = ["DataFiles", "Published", "fetch_url", "find_file", "load", "published", "write_mirror"]
