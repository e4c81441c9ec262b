"""The `mrmc` command, and everything that finds, configures and runs Pig, Hadoop and EMR."""
