"""Evidence from a registered cloud, which has surfaces but no rays."""
