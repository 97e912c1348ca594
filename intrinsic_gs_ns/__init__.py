"""Split a trained 3D or 4D Gaussian splat into objects, with no masks and no training."""
