"""The value types that every stage passes on."""
