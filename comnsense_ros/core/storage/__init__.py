"""Files and databases that survive a crash, and YAML that users write."""
