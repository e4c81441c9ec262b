"""From read files to ranked distinct sequences."""
