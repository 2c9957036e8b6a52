recording:
  start: 0.0
  end: 0.0
  topics: ''
  camera_info_topic: ''
  pose_topic: ''
  world_frame: ''
  body_frame: ''
  intrinsics: ''
  mount: ''
  depth_scale: 0.0
  up: auto
  levelling: true
  sensor_axes: auto
  pose_scale: 0.0
  tracking: auto
  max_pose_gap: 0.6
  time_offset: 0.0
  beam_order: auto
  trajectory: ''
device:
  max_range: 9.0
  scan_span: 8.0
  scan_duration: 90.0
  key_frame_distance: 0.2
  key_frame_angle: 8.0
  samples_per_frame: 1000
  normal_angle: 60.0
  normal_share: 0.7
  box_width: 0.4
quality:
  enabled: true
  frames_per_scan: 2
  radius: 0.0
  model: ''
motion:
  speed_threshold: 0.3
  max_room_size: 9.7
  learning_window: 3
  absolute_error: 1.0
  relative_error: 5.0
grammar:
  enabled: true
  seed: 0
  learn: true
  wall_clearance: 0.5
  footprint_sigma: 1.0
  min_probability: 0.5
link:
  hypothesis_timeout: 2.0
  resend_after: 5.0
  backlog: 40.0
  idle_timeout: 10.0
  map_period: 30.0
alignment:
  enabled: true
  refine: true
  start_poses: visitor=60,0,0
plan:
  max_door_width: 1.8
report:
  traces: false
