# A room, or a unit of several rooms in a row.
string name
float64[] widths  # m
float64 prior
string[] followers
float64[] transitions  # the probability of each follower
