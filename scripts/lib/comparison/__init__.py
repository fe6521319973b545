"""The parts of scripts/compare: its options, its runs, their processes, and its tables."""
