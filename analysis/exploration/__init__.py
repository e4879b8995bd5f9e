"""Read topics: tables, typical documents and neighbours."""
