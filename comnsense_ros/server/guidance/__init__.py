"""The server tells devices where walls may be, and people where to scan."""
