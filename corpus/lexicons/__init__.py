"""Readers of dictionaries and ontologies."""
