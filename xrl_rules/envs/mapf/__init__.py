"""Multi-agent path finding on a grid. A position is (row, column), with row 0 on top."""
