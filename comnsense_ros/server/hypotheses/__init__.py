"""From a scan's trace to where its walls may be."""
