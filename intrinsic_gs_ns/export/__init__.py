"""Files and tensors made from a result's objects."""
