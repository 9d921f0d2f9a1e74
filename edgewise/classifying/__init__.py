"""From found objects to their classes."""
