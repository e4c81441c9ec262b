"""Running the scripts on Amazon EMR."""
