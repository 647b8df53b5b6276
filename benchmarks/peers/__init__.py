"""Programs that drive the peers. They run in the peers' own environment, and import nothing of Matins."""
