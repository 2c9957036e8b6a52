"""Looking up the pose of each reading's sensor."""
