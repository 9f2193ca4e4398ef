"""Every scored post, in SQLite or PostgreSQL. Trends, alerts, reports and search read it."""
