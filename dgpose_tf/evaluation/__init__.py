"""Measures of a model against labels."""
