# A place that wants scanning.
string id
int32 level
uint32 rank       # 1 is the most useful on its level
string reason
float64[2] stand  # m; x, y of where to stand
float64[] area    # m; x, y of each corner
float64 heading   # rad; which way to face there
string action     # what to do there, as in plan.json
string space      # the id of the space that it is about, if there is one
