"""One blueprint per resource. A route validates, calls a service and returns."""
