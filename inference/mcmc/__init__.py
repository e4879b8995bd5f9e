"""Start chains, and advance them on threads or through an executor."""
