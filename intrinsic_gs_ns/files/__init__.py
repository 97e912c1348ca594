"""Containers (PLY, JSON, YAML, checkpoints, images), parsed with no knowledge of what they describe."""
