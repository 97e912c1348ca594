"""The segmentation methods. Each turns a scene into a grouping."""
