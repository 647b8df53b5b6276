"""The HTTP API, the dashboard and the metrics: thin surfaces over the client."""
