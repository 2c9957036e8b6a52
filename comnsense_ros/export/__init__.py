"""Plans and grammars as files and pictures."""
