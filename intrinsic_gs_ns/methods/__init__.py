"""The segmentation methods. Each turns a scene into a grouping.

A method is a package with `settings`, which imports nothing heavy, and `pipeline`, which has `group`.
"""
