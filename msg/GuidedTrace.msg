# A device's trace, with what the aggregator knows of its surroundings.
Trace trace
Building building
