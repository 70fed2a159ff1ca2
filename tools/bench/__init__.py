"""Benchmarks of dwell beside its peers. Each module but `common` has run(bench)."""
