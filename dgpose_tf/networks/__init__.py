"""Plain Keras networks, written in `keras.ops`, with no knowledge of losses."""
