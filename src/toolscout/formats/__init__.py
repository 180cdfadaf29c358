"""One module a provider: the only place that knows its JSON."""
