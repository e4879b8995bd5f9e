"""The document prior from features, with the update of its weights and that update's kernels."""
