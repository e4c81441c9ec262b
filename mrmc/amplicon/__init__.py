"""From a sequencer's folder to a table of OTUs."""
