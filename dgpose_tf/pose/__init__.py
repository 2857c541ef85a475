"""Skeletons, framing, geometry and heatmaps. Only `heatmaps` imports Keras."""
