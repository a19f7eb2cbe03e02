"""What every suite stands on: rows and rounds, processes, and the report."""
