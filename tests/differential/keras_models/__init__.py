"""Models made with the API of Keras 2 or 3."""
