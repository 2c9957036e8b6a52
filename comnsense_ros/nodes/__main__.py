"""`python -m comnsense_ros.nodes NODE`, for where there is no `ros2 run`."""

from comnsense_ros.nodes.runtime.process import main

raise SystemExit(main())
