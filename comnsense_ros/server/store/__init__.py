"""A survey's folder and database, and what may enter them."""
