"""Evidence that two neighbouring Gaussians belong together, as (N, k) factors in [0, 1]."""
