"""The stages of the default method: observe, cut into patches, gather evidence, merge, label the rest."""
