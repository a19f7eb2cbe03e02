"""One module a suite. Each has `tables(settings) -> list[Table]`, and its method as docstring."""
