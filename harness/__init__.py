"""Benchmark language models, compare releases and publish the leaderboard."""
