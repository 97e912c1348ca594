"""Fitting the scorer of the default method: generated scenes, labelled captures, and the training loop."""
