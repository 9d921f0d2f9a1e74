"""Horn and Berthold: boundary sample selection, and a random forest on oriented features."""
