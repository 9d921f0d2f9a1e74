"""The two papers' methods as published. The default pipeline has its own for each stage."""
