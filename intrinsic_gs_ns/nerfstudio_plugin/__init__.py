"""The panel inside nerfstudio's own viewer. Every nerfstudio command imports this: keep it empty."""
