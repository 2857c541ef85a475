"""One data model, one reader a format, and the `tf.data` pipeline."""
