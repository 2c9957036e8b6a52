# A building file. Widths are in metres, from wall centre to wall centre.
format_version: 1
rules:
  room_299: {width: 2.99, prior: 0.788}
  room_622: {width: 6.22, prior: 0.212}
transitions:
  room_299: {room_299: 0.5}
