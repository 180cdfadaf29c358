"""toolscout beside its peers, on the same data in one run. `make bench` runs it."""
