"""The comnsense command."""
