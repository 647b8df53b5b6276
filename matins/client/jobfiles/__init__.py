"""Jobs as files: `apply` and `export`."""
