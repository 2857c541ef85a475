"""The objectives, and the one adversarial train step that they share."""
