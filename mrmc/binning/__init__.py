"""Shotgun reads into genomes."""
