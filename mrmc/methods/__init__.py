"""Methods: how close pairs become clusters. Each works with every measure."""
