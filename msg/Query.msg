# A place that wants scanning.
string id
int32 level
uint32 rank       # 1 is the most useful on its level
string reason
float64[2] stand  # m; x, y of where to stand
float64[] area    # m; x, y of each corner
