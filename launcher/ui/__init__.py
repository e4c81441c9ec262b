"""The local web page for consensus clustering."""
