"""The paper's seven UDFs, as thin adapters over the library, and the worker that Pig talks to."""
