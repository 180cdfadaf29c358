"""Plug-ins for agent frameworks, each behind an extra.

A plug-in never runs a tool. The framework keeps all of its tools, the model is shown the two
meta-tools, and each `call_tool` goes back to the framework as a call to the real tool. So
approvals, injected context and error handling stay the framework's own.
"""
