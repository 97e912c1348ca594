"""The segmentation methods. Each turns a scene into a grouping.

A preset NAME is two modules: `NAME_settings`, which imports nothing heavy, and `NAME`, which has `group`.
"""
