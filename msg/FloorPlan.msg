std_msgs/Header header
uint32 rooms           # measured
uint32 inferred_rooms
uint32 reports
string geojson         # the text of plan.json
