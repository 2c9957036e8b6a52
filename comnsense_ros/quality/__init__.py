"""Local quality of a point cloud."""
