"""Storage: one implementation for SQLite and Postgres."""
