"""What the model has seen and what it is told next. No I/O of its own.

`Scout` holds the logic and knows no provider; `Session` puts it on a provider's wire.
"""
