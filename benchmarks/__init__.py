"""Long measurements, each behind one command."""
