"""Tables of samples by features, and their annotations."""
