"""Many workers, on one machine or on a Ray cluster."""
