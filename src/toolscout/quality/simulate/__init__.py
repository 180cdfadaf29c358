"""What conversations would cost under a provider's cache rules, with and without toolscout."""
