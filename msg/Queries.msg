# Every open query. One that is answered is absent from the next message.
std_msgs/Header header
Query[] queries
