"""The pseudo-distributed Hadoop cluster."""
