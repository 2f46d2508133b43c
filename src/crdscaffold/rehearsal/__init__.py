"""`test`: installs, upgrades and rolls back a chart on a throwaway API server."""
