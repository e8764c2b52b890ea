"""markovcord beside its peers. Run `python -m benchmarks CORPUS`; docs/performance.md has the method."""
