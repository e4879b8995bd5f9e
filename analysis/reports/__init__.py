"""Self-contained HTML pages, their findings and their templates."""
