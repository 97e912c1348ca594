"""How the Gaussians of each kind of 4D scene move. Every class here is a `scene.Motion`."""
