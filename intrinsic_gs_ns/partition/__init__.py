"""From an affinity graph to communities and their hierarchy."""
