"""Trains the adapter that ships with toolscout. Run `python -m training --help`."""
