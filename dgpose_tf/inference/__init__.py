"""Pictures in, poses out. With a `.tflite` model, nothing here imports TensorFlow."""
