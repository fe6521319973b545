"""Runs every test of one build, and counts the results. scripts/test starts it."""
