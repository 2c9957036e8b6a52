"""Each reading gets the pose of its sensor here."""
