"""Files and Python values in, tools and labelled requests out."""
