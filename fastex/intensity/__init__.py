"""The range of values that a model was trained on, and what lies outside it."""
