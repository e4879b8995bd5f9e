"""Read a fit: transfer, bounds, quality, convergence, comparisons, plots and reports."""
