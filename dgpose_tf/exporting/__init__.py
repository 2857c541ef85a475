"""Files for phones and for TensorFlow Serving, each checked against Keras before it is written."""
