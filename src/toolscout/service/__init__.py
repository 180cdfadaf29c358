"""The index and its conversations over HTTP."""
