"""Plug-ins for agent frameworks, each behind an extra."""
