"""What a person decided about a plan, and the ids by which they know its parts."""
