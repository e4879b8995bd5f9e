"""Read a program, sample it, and hold and store the result."""
