"""Random Functional models of Keras 3 and Keras 2."""
