"""Text analysis, rankings and the index that puts them together."""
