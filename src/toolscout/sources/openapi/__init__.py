"""OpenAPI 2.0 to 3.2: one tool an operation, and the means to call it."""
