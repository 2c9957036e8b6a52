"""The page's markup, style and scripts."""
