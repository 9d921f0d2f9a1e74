"""From the objects of single planes to objects through z, and tracks through time."""
