"""What ./dev runs: linters, guests, benchmarks and packaging."""
