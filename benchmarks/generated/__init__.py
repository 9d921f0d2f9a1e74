"""Generated images with known classes and tracks, for the benchmarks and the tests."""
