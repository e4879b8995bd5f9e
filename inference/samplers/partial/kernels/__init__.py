"""The compiled steps of a partially collapsed sweep."""
