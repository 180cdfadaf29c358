"""What the model has seen and what it is told next. No I/O of its own."""
