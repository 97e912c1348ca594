"""What trainers leave behind: Gaussians, with the settings and the dataset that belong to them."""
