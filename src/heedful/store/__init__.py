"""The database, one module a table. Each query is a plain function of a transaction, and decides nothing."""
