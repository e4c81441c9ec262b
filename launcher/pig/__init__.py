"""Finding, configuring and running Pig."""
