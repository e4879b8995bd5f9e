"""Readers of rows and records: CSV, Excel, Parquet and JSON."""
