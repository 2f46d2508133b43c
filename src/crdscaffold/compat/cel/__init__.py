"""CEL rules: their tree, their result for a value, and whether one follows from others."""
