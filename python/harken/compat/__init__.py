"""Other libraries' interfaces, on Harken's engine."""
