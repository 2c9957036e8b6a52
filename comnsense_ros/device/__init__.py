"""What runs on a device: frames in, reports out."""
