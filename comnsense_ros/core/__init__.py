"""Value types, geometry, settings and errors."""
