"""Makes models with TensorFlow, and checks that libinfer gives TensorFlow's answers."""
