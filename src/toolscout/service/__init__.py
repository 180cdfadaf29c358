"""`toolscout serve`: search, the catalog and conversations over HTTP, and a page to try them."""
