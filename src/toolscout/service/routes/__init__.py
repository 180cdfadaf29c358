"""The routes. Each is kept for good; a function's name is its operation's id."""
