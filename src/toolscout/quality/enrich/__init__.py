"""Example requests, written by a chat model into a file that people review."""
